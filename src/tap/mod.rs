//! The shell around the frame core that speaks I/O.

mod lookahead;
mod pipe;
mod reader;
mod stream;
mod writer;

pub use pipe::Pipe;
pub use reader::TapReader;
pub use writer::TapWriter;
