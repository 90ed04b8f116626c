//! Whether each open container is an object, at a bit a level.

#[derive(Default)]
pub(super) struct Nesting {
    depth: usize,
    /// The innermost levels, with the innermost of all in the lowest bit.
    inner: u64,
    outer: Vec<u64>,
}

impl Nesting {
    #[inline(always)]
    pub(super) fn push(&mut self, is_object: bool) {
        if self.is_at_a_seam() {
            self.outer.push(self.inner);
        }
        self.inner = self.inner << 1 | u64::from(is_object);
        self.depth += 1;
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) {
        self.inner >>= 1;
        self.depth -= 1;
        if self.is_at_a_seam() {
            self.inner = self.outer.pop().unwrap_or_default();
        }
    }

    #[inline(always)]
    pub(super) fn innermost(&self) -> Option<bool> {
        (self.depth > 0).then_some(self.inner & 1 == 1)
    }

    #[inline(always)]
    fn is_at_a_seam(&self) -> bool {
        self.depth > 0 && self.depth.is_multiple_of(u64::BITS as usize)
    }
}
