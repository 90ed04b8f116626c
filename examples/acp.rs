//! Taps a connection of the `agent-client-protocol` crate, which speaks futures-io.
//! The agent is this same program, started with `--agent`.

use std::error::Error;
use std::process::Stdio;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentBlock, InitializeRequest, InitializeResponse, PromptRequest, PromptResponse, StopReason,
    TextContent,
};
use agent_client_protocol::{Agent, ByteStreams, Client, on_receive_request};
use tokio::process::Command;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use tracing_pipe::{Pipe, PipeLayer};
use tracing_subscriber::{filter::LevelFilter, fmt, prelude::*, registry};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    if std::env::args().any(|argument| argument == "--agent") {
        return Ok(agent().await?);
    }
    let log = fmt::layer().with_writer(std::io::stderr);
    registry().with(LevelFilter::WARN).with(log).with(PipeLayer::new()).init();

    let mut command = Command::new(std::env::current_exe()?);
    command.arg("--agent").stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn()?;
    let pipe = Pipe::new();
    let transport = ByteStreams::new(
        pipe.writer(child.stdin.take().ok_or("no stdin")?.compat_write()),
        pipe.reader(child.stdout.take().ok_or("no stdout")?.compat()),
    );

    let converse = async |agent: ConnectionTo<Agent>| {
        agent.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
        let pasted = ContentBlock::Text(TextContent::new("CANARY ".repeat(50_000)));
        agent.send_request(PromptRequest::new("session-1", vec![pasted])).block_task().await
    };
    let response = Client.v1().connect_with(transport, converse).await?;
    println!("the agent stopped with {:?}", response.stop_reason);
    Ok(())
}

async fn agent() -> agent_client_protocol::Result<()> {
    Agent
        .v1()
        .on_receive_request(
            async |request: InitializeRequest, responder, _| {
                responder.respond(InitializeResponse::new(request.protocol_version))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |_: PromptRequest, responder, _| {
                responder.respond(PromptResponse::new(StopReason::EndTurn))
            },
            on_receive_request!(),
        )
        .connect_to(agent_client_protocol::Stdio::new())
        .await
}
