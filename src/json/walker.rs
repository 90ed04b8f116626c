//! One pass over a JSON value. The caller descends where it cares to and skips the rest, while a
//! [`Scale`] is told of every leaf.
//!
//! Nothing here returns an error. At a defect the walker notes a [`Stop`] and jumps to the end, so
//! every open loop finishes by itself and callers keep what they have read.

use std::ops::Range;

use super::nesting::Nesting;
use super::{Cursor, Text};

/// No key that means anything to a caller is longer, even fully escaped.
const MAX_KEY_WIRE_LEN: usize = 1024;

/// A path in the value, as a [`Scale`] numbers them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Place(pub(crate) u32);

impl Place {
    pub(crate) const ROOT: Self = Self(0);
}

/// Follows a walk and weighs its leaves. The defaults weigh nothing.
pub(crate) trait Scale {
    /// Whether the walk measures. Without it, decoded and compact sizes mean nothing.
    const WEIGHS: bool;

    /// The member that `wire` opens, and the length of its `"key":`, if the scale expected it next.
    fn expected(&self, _object: Place, _previous: Place, _wire: &[u8]) -> Option<(Place, usize)> {
        None
    }

    /// The place of a member. `previous` is the member before it, or `object` for the first.
    fn member(&mut self, object: Place, _previous: Place, _key: &[u8]) -> Place {
        object
    }

    fn element(&mut self, array: Place) -> Place {
        array
    }

    /// Whether it tells paths below `place` apart. This bounds the walker's recursion.
    fn resolves_below(&self, _place: Place) -> bool {
        false
    }

    fn leaf(&mut self, _place: Place, _end: usize) {}

    /// A string value, with its quotes. It is a leaf too.
    fn string(&mut self, _wire: Range<usize>) {}
}

/// The scale for a walk that only looks for names.
pub(crate) struct Unweighed;

impl Scale for Unweighed {
    const WEIGHS: bool = false;
}

/// Why a walk ended early.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stop {
    NotJson,
    /// The input ended inside the value at this place.
    CutShort(Place),
}

/// The extent of a value as compact JSON with decoded strings.
pub(crate) struct Compact {
    pub(crate) len: usize,
    pub(crate) depth: usize,
}

pub(crate) struct Walker<'a, 's, S> {
    cursor: Cursor<'a>,
    scale: &'s mut S,
    place: Place,
    depth: usize,
    deepest: usize,
    stop: Option<Stop>,
}

impl<'a, 's, S: Scale> Walker<'a, 's, S> {
    pub(crate) fn new(bytes: &'a [u8], scale: &'s mut S) -> Self {
        let cursor = Cursor::new(bytes);
        Self { cursor, scale, place: Place::ROOT, depth: 0, deepest: 0, stop: None }
    }

    /// Ends the walk, after the top-level value.
    pub(crate) fn finish(mut self) -> Option<Stop> {
        self.cursor.peek().map(|_| Stop::NotJson).or(self.stop)
    }

    /// The first byte of the next value.
    #[inline(always)]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        self.cursor.peek()
    }

    pub(crate) fn position(&self) -> usize {
        self.cursor.position()
    }

    /// If the next value is an object, calls `member` at each of its values, which it must read or
    /// skip. Any other value is skipped.
    #[inline(always)]
    pub(crate) fn object(&mut self, mut member: impl FnMut(&mut Self, &[u8])) -> bool {
        let object = self.place;
        let mut previous = object;
        self.container(b'{', b'}', |walker| {
            let wire = walker.cursor.rest();
            let decoded;
            let key = match walker.scale.expected(object, previous, wire) {
                Some((place, len)) => {
                    walker.cursor.advance(len);
                    walker.place = place;
                    &wire[1..len - 2]
                }
                None => {
                    let locate =
                        |scale: &mut S, object, key: &[u8]| scale.member(object, previous, key);
                    let Some(key) = walker.key(locate) else { return };
                    decoded = key.decode_start(MAX_KEY_WIRE_LEN);
                    &decoded
                }
            };
            previous = walker.place;
            member(walker, key);
        })
    }

    /// As [`Walker::object`], for an array.
    #[inline(always)]
    pub(crate) fn array(&mut self, mut element: impl FnMut(&mut Self)) -> bool {
        let array = self.place;
        self.container(b'[', b']', |walker| {
            walker.place = walker.scale.element(array);
            element(walker);
        })
    }

    /// The next value, if it is a string. Any other value is skipped.
    #[inline(always)]
    pub(crate) fn string(&mut self) -> Option<Text<'a>> {
        if self.peek() == Some(b'"') {
            return Some(self.string_value());
        }
        self.skip_other();
        None
    }

    /// Skips the next value and gives its bytes as written.
    pub(crate) fn wire(&mut self) -> &'a [u8] {
        self.peek();
        let rest = self.cursor.rest();
        self.skip();
        &rest[..rest.len() - self.cursor.rest().len()]
    }

    /// Skips the next value and measures it.
    pub(crate) fn compact(&mut self) -> Compact {
        let start = self.cursor.compact_position();
        self.deepest = self.depth;
        self.skip();
        Compact { len: self.cursor.compact_position() - start, depth: self.deepest - self.depth }
    }

    #[inline(always)]
    pub(crate) fn skip(&mut self) {
        self.string();
    }

    /// Skips a value that is not a string.
    #[inline(never)]
    fn skip_other(&mut self) {
        match self.peek() {
            Some(b'{' | b'[') if !self.scale.resolves_below(self.place) => self.skim(),
            Some(b'{') => _ = self.object(|walker, _| walker.skip()),
            Some(b'[') => _ = self.array(Self::skip),
            _ => self.scalar(),
        }
    }

    /// Skips a container of any depth without recursion. It stops at the same defects as a descent,
    /// so whether a frame is JSON does not depend on how closely it was read.
    fn skim(&mut self) {
        let (floor, mut nesting) = (self.depth, Nesting::default());
        loop {
            match self.peek() {
                Some(opening @ (b'{' | b'[')) => {
                    let is_object = opening == b'{';
                    self.enter();
                    if !self.cursor.eat(closing(is_object)) {
                        nesting.push(is_object);
                        self.skim_key(is_object);
                        continue;
                    }
                    self.depth -= 1;
                    self.leaf();
                }
                Some(b'"') => _ = self.string_value(),
                _ => self.scalar(),
            }
            loop {
                let Some(is_object) = nesting.innermost() else { return };
                if self.cursor.eat(b',') {
                    break self.skim_key(is_object);
                }
                if !self.cursor.eat(closing(is_object)) {
                    self.depth = floor;
                    return self.fail();
                }
                nesting.pop();
                self.depth -= 1;
            }
        }
    }

    #[inline(always)]
    fn skim_key(&mut self, is_object: bool) {
        if is_object {
            self.key(|_, place, _| place);
        }
    }

    #[inline(always)]
    fn container(&mut self, open: u8, close: u8, mut item: impl FnMut(&mut Self)) -> bool {
        if self.peek() != Some(open) {
            self.skip();
            return false;
        }
        let place = self.place;
        self.enter();
        if self.cursor.eat(close) {
            self.leaf();
        } else {
            loop {
                item(self);
                self.place = place;
                if !self.cursor.eat(b',') {
                    break;
                }
            }
            if !self.cursor.eat(close) {
                self.fail();
            }
        }
        self.depth -= 1;
        true
    }

    #[inline(always)]
    fn enter(&mut self) {
        self.cursor.advance(1);
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
    }

    /// Reads `"key":` and moves to the place that `locate` gives for it.
    #[inline(always)]
    fn key(&mut self, locate: impl FnOnce(&mut S, Place, &[u8]) -> Place) -> Option<Text<'a>> {
        if self.peek() == Some(b'"') {
            let (key, closed) = self.quoted();
            if S::WEIGHS {
                let name = key.decode_start(if closed { MAX_KEY_WIRE_LEN } else { 0 });
                self.place = locate(self.scale, self.place, &name);
            }
            if self.cursor.eat(b':') {
                return Some(key);
            }
            if !closed {
                self.leaf();
            }
        }
        self.fail();
        None
    }

    #[inline(always)]
    fn string_value(&mut self) -> Text<'a> {
        let start = self.position();
        let (text, closed) = self.quoted();
        if !closed {
            self.fail();
        }
        self.leaf();
        self.scale.string(start..self.cursor.position());
        text
    }

    #[inline(always)]
    fn quoted(&mut self) -> (Text<'a>, bool) {
        if S::WEIGHS { self.cursor.string::<true>() } else { self.cursor.string::<false>() }
    }

    #[inline(always)]
    fn scalar(&mut self) {
        match self.cursor.scalar() {
            Some(_) => self.leaf(),
            None => self.fail(),
        }
    }

    #[inline(always)]
    fn leaf(&mut self) {
        self.scale.leaf(self.place, self.cursor.position());
    }

    #[cold]
    fn fail(&mut self) {
        let unread = self.cursor.rest().len();
        let stop = if unread == 0 { Stop::CutShort(self.place) } else { Stop::NotJson };
        self.stop.get_or_insert(stop);
        self.cursor.advance(unread);
    }
}

fn closing(is_object: bool) -> u8 {
    if is_object { b'}' } else { b']' }
}
