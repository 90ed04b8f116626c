//! The tap on what is written to the peer.

use std::io::{self, IoSlice, Write};
#[cfg(any(feature = "tokio", feature = "futures-io"))]
use std::{
    pin::Pin,
    task::{Context, Poll},
};

use super::stream::Stream;

pin_project_lite::pin_project! {
    /// A writer whose frames are measured as outbound. [`Pipe::writer`](crate::Pipe::writer) makes it.
    ///
    /// It is a [`Write`], or with the features `tokio` and `futures-io` their `AsyncWrite`, when
    /// `W` is. Bytes and errors pass unchanged, and only bytes that `W` took count. An unterminated
    /// last line counts when the tap is closed or dropped.
    pub struct TapWriter<W> {
        #[pin]
        inner: W,
        stream: Stream,
    }
}

impl<W> TapWriter<W> {
    pub(super) fn new(inner: W, stream: Stream) -> Self {
        Self { inner, stream }
    }

    /// The writer underneath.
    pub fn get_ref(&self) -> &W {
        &self.inner
    }

    /// Ends the tap and gives the writer back.
    pub fn into_inner(self) -> W {
        self.inner
    }
}

// Without `inner`, whose `Debug` may print the bytes that it holds.
impl<W> std::fmt::Debug for TapWriter<W> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("TapWriter").field(&self.stream).finish()
    }
}

impl<W: Write> Write for TapWriter<W> {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.stream.write(&[IoSlice::new(buffer)], || self.inner.write(buffer))
    }

    fn write_vectored(&mut self, buffers: &[IoSlice<'_>]) -> io::Result<usize> {
        self.stream.write(buffers, || self.inner.write_vectored(buffers))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// The methods of the two `AsyncWrite` traits, which differ only in what closing is called.
#[cfg(any(feature = "tokio", feature = "futures-io"))]
macro_rules! async_write {
    ($poll_close:ident) => {
        fn poll_write(
            self: Pin<&mut Self>,
            cx: &mut Context<'_>,
            buffer: &[u8],
        ) -> Poll<io::Result<usize>> {
            let this = self.project();
            this.stream.write(&[IoSlice::new(buffer)], || this.inner.poll_write(cx, buffer))
        }

        fn poll_write_vectored(
            self: Pin<&mut Self>,
            cx: &mut Context<'_>,
            buffers: &[IoSlice<'_>],
        ) -> Poll<io::Result<usize>> {
            let this = self.project();
            this.stream.write(buffers, || this.inner.poll_write_vectored(cx, buffers))
        }

        fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
            self.project().inner.poll_flush(cx)
        }

        fn $poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
            let this = self.project();
            this.inner.$poll_close(cx).map_ok(|()| this.stream.end())
        }
    };
}

#[cfg(feature = "tokio")]
impl<W: tokio::io::AsyncWrite> tokio::io::AsyncWrite for TapWriter<W> {
    async_write!(poll_shutdown);

    fn is_write_vectored(&self) -> bool {
        self.inner.is_write_vectored()
    }
}

#[cfg(feature = "futures-io")]
impl<W: futures_io::AsyncWrite> futures_io::AsyncWrite for TapWriter<W> {
    async_write!(poll_close);
}
