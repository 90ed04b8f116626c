//! The JSON-RPC envelope, and the places in it where ACP and MCP keep updates and tool names.

use super::name::name;
use super::pairing::{Exchange, Key, Links, Request, ToolCall};
use super::update::{Update, Updates};
use super::{FrameRecord, MessageKind, SourceClass};
use crate::json::{Scale, Text, Walker};

/// Keys come in any order, so everything is gathered first and judged afterwards.
#[derive(Default)]
pub(super) struct Message<'a> {
    pub(super) method: Option<Text<'a>>,
    id: Option<Key>,
    has_outcome: bool,
    batch_size: Option<u64>,

    session_id: Option<Text<'a>>,
    params_name: Option<Text<'a>>,
    update: Option<Update<'a>>,
    tool_call: Option<Box<Update<'a>>>,
    subject_tool_call: Option<Box<Update<'a>>>,

    has_replay: bool,
    replayed: Option<Box<Updates<'a>>>,
    has_load_marker: bool,
    loaded: Option<Box<Updates<'a>>>,
}

impl<'a> Message<'a> {
    pub(super) fn read<S: Scale>(&mut self, walker: &mut Walker<'a, '_, S>) {
        if S::WEIGHS && walker.peek() == Some(b'[') {
            let size = self.batch_size.insert(0);
            walker.array(|walker| {
                *size += u64::from(walker.peek().is_some());
                walker.skip();
            });
            return;
        }
        walker.object(|walker, key| match key {
            b"method" => self.method = walker.string(),
            b"id" => self.id = Some(read_id(walker)),
            b"params" => self.read_params(walker),
            b"result" if S::WEIGHS => self.read_result(walker),
            b"result" | b"error" => {
                self.has_outcome = true;
                walker.skip();
            }
            _ => walker.skip(),
        });
    }

    fn read_params<S: Scale>(&mut self, walker: &mut Walker<'a, '_, S>) {
        walker.object(|walker, key| match key {
            b"sessionId" => self.session_id = walker.string(),
            b"name" => self.params_name = walker.string(),
            b"update" => {
                if !self.update.insert(Update::default()).read(walker) {
                    self.update = None;
                }
            }
            b"toolCall" => self.tool_call = read_tool_call(walker),
            b"subject" => {
                walker.object(|walker, key| match key {
                    b"toolCall" => self.subject_tool_call = read_tool_call(walker),
                    _ => walker.skip(),
                });
            }
            _ => walker.skip(),
        });
    }

    fn read_result<S: Scale>(&mut self, walker: &mut Walker<'a, '_, S>) {
        self.has_outcome = true;
        walker.object(|walker, key| match key {
            b"updates" => self.loaded = Updates::read(walker),
            b"startTime" | b"lastUpdated" | b"replayError" => {
                self.has_load_marker |= walker.string().is_some();
            }
            b"partial" => self.has_load_marker |= matches!(walker.wire(), b"true" | b"false"),
            b"_meta" => {
                walker.object(|walker, key| match key {
                    b"qwen.session.loadReplay" => self.read_replay(walker),
                    _ => walker.skip(),
                });
            }
            _ => walker.skip(),
        });
    }

    fn read_replay<S: Scale>(&mut self, walker: &mut Walker<'a, '_, S>) {
        self.has_replay = walker.object(|walker, key| match key {
            b"updates" => self.replayed = Updates::read(walker),
            _ => walker.skip(),
        });
    }

    fn kind(&self) -> MessageKind {
        match (self.method, self.id) {
            (Some(_), Some(_)) => MessageKind::Request,
            (Some(_), None) => MessageKind::Notification,
            (None, Some(_)) if self.has_outcome => MessageKind::Response,
            (None, _) => MessageKind::Unknown,
        }
    }

    fn calls(&self, method: &str) -> bool {
        self.method.is_some_and(|text| text.is(method))
    }

    fn single_update(&self) -> Option<&Update<'a>> {
        self.update.as_ref().filter(|_| self.id.is_none() && self.calls("session/update"))
    }

    fn permission_tool_call(&self) -> Option<&Update<'a>> {
        let call = self.tool_call.as_deref().or(self.subject_tool_call.as_deref());
        call.filter(|_| self.calls("session/request_permission"))
    }

    fn mcp_tool_name(&self) -> Option<String> {
        self.params_name.filter(|_| self.calls("tools/call")).map(name)
    }

    pub(super) fn describe(&self, record: &mut FrameRecord) {
        record.message_kind = self.kind();
        record.batch_size = self.batch_size;
        record.source_class = match record.message_kind {
            MessageKind::Request | MessageKind::Notification => self.describe_call(record),
            MessageKind::Response => self.describe_response(record),
            MessageKind::Unknown => SourceClass::Unknown,
        };
    }

    fn describe_call(&self, record: &mut FrameRecord) -> SourceClass {
        if let Some(update) = self.single_update() {
            update.describe(record);
            return SourceClass::SessionUpdateNotification;
        }
        match self.permission_tool_call() {
            Some(call) => call.describe_tool(record),
            None => record.tool_name = self.mcp_tool_name(),
        }
        SourceClass::JsonrpcRequest
    }

    fn describe_response(&self, record: &mut FrameRecord) -> SourceClass {
        let (class, updates) = if self.has_replay {
            (SourceClass::LoadSessionBulkReplayResponse, &self.replayed)
        } else if self.loaded.is_some() && self.has_load_marker {
            (SourceClass::LoadUpdatesResponse, &self.loaded)
        } else {
            (SourceClass::JsonrpcResponse, &None)
        };
        if let Some(updates) = updates {
            updates.describe(record);
        }
        class
    }

    pub(super) fn links(&self) -> Links {
        let exchange = self.id.and_then(|id| match self.method {
            Some(method) => {
                let request = Request { method: name(method), tool_name: self.mcp_tool_name() };
                Some(Exchange::Request(id, request))
            }
            None => self.has_outcome.then_some(Exchange::Response(id)),
        });
        let update = self.single_update().or_else(|| self.permission_tool_call());
        let tool_call = update.and_then(|update| {
            let id = update.tool_call_id?.identity();
            let key = Key::of((self.session_id.map(Text::identity), id));
            Some(ToolCall { key, name: update.tool_name().map(name) })
        });
        Links { exchange, tool_call }
    }
}

fn read_tool_call<'a, S: Scale>(walker: &mut Walker<'a, '_, S>) -> Option<Box<Update<'a>>> {
    let mut call = Box::<Update<'a>>::default();
    call.read(walker).then_some(call)
}

/// A peer may echo an id in another spelling, so ids are compared by value.
fn read_id<S: Scale>(walker: &mut Walker<'_, '_, S>) -> Key {
    if walker.peek() == Some(b'"') {
        return Key::of(("string", walker.string().map(Text::identity)));
    }
    let wire = walker.wire();
    let has_fraction = wire.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E'));
    let number = has_fraction.then(|| str::from_utf8(wire).ok()?.parse::<f64>().ok()).flatten();
    match number {
        Some(number) => Key::of(("other", number.to_string().as_bytes())),
        None => Key::of(("other", wire)),
    }
}
