//! The tap on what is read from the peer.

use std::io::{self, IoSliceMut, Read};
#[cfg(any(feature = "tokio", feature = "futures-io"))]
use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use super::stream::Stream;

pin_project_lite::pin_project! {
    /// A reader whose frames are measured as inbound. [`Pipe::reader`](crate::Pipe::reader) makes it.
    ///
    /// It is a [`Read`], or with the features `tokio` and `futures-io` their `AsyncRead`, when `R`
    /// is. Bytes and errors pass unchanged. An unterminated last line counts at the end of the
    /// stream, or when the tap is dropped.
    pub struct TapReader<R> {
        #[pin]
        inner: R,
        stream: Stream,
    }
}

impl<R> TapReader<R> {
    pub(super) fn new(inner: R, stream: Stream) -> Self {
        Self { inner, stream }
    }

    /// The reader underneath.
    pub fn get_ref(&self) -> &R {
        &self.inner
    }

    /// Ends the tap and gives the reader back.
    pub fn into_inner(self) -> R {
        self.inner
    }
}

// Without `inner`, whose `Debug` may print the bytes that it holds.
impl<R> std::fmt::Debug for TapReader<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("TapReader").field(&self.stream).finish()
    }
}

impl<R: Read> Read for TapReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&len| self.stream.read(&[buffer], len))
    }

    fn read_vectored(&mut self, buffers: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        self.inner.read_vectored(buffers).inspect(|&len| self.stream.read(buffers, len))
    }
}

#[cfg(feature = "tokio")]
impl<R: tokio::io::AsyncRead> tokio::io::AsyncRead for TapReader<R> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut tokio::io::ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = self.project();
        let (before, had_room) = (buffer.filled().len(), buffer.remaining() > 0);
        ready!(this.inner.poll_read(cx, buffer))?;
        match buffer.filled().get(before..).unwrap_or_default() {
            [] if had_room => this.stream.end(),
            added => this.stream.read(&[added], added.len()),
        }
        Poll::Ready(Ok(()))
    }
}

#[cfg(feature = "futures-io")]
impl<R: futures_io::AsyncRead> futures_io::AsyncRead for TapReader<R> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let this = self.project();
        let result = ready!(this.inner.poll_read(cx, buffer));
        Poll::Ready(result.inspect(|&len| this.stream.read(&[buffer], len)))
    }

    fn poll_read_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffers: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        let this = self.project();
        let result = ready!(this.inner.poll_read_vectored(cx, buffers));
        Poll::Ready(result.inspect(|&len| this.stream.read(buffers, len)))
    }
}
