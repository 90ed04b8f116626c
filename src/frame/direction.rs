//! Which way a frame travels.

use super::record::words;

words! {
    /// Which way a frame travels.
    Direction {
        /// Read from the peer, such as from a child's stdout.
        Inbound = "inbound",
        /// Written to the peer, such as to a child's stdin.
        Outbound = "outbound",
    }
}

impl Direction {
    /// Both directions, in the order of `direction as usize`.
    pub const BOTH: [Self; 2] = [Self::Inbound, Self::Outbound];

    pub(crate) fn opposite(self) -> Self {
        match self {
            Self::Inbound => Self::Outbound,
            Self::Outbound => Self::Inbound,
        }
    }
}
