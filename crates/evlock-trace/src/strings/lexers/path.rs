//! A file's path. Harm is leaving the folder that the text before the hole names.

use super::{Bound, Charset, Harm, INPUT, Lex, Tail};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    Start,
    Root,
    /// After a separator.
    Segment,
    /// In a segment that may be all dots so far.
    Dots,
    Name,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Path {
    state: State,
    /// Whether the call acts on a folder, for which `..` is enough.
    pub folder: bool,
}

impl Path {
    pub fn new(folder: bool) -> Self {
        Self { state: State::Start, folder }
    }

    pub fn restarted(&self) -> Self {
        Self::new(self.folder)
    }

    /// Whether a last segment of two dots only names a folder, which the call cannot open.
    fn ends_harmlessly(&self, tail: Tail) -> bool {
        tail == Tail::Text || tail == Tail::End && !self.folder
    }

    pub fn harm_before(&self, text: &str, tail: Tail) -> Harm {
        let mut segments = Vec::from_iter(text.split('/'));
        if self.ends_harmlessly(tail) || tail == Tail::Open {
            segments.pop();
        }
        let mut depth = 0;
        for (index, segment) in segments.into_iter().enumerate() {
            depth += match segment {
                _ if index == 0 && self.state == State::Name => 1,
                ".." => -1,
                "" | "." => 0,
                _ => 1,
            };
            if depth < 0 {
                return Harm::Yes;
            }
        }
        Harm::yes_if(
            self.state == State::Start && text.starts_with('/')
                || self.state == State::Root && text.contains('/'),
        )
    }

    /// Whether text of these `characters`, within `bound`, stays in its folder.
    pub fn confines(&self, characters: Charset, bound: &Bound, tail: Tail) -> bool {
        let separators = Charset::of_text("/\\");
        let stands_alone = self.state != State::Dots && tail != Tail::Open;
        // On Windows a drive's letter, or a backslash, begins a whole path too.
        let may_be_whole = self.state == State::Start && characters.without(bound.never_first).has('/')
            || self.state == State::Start && characters.has('\\') && !bound.never_first.has('/');
        match () {
            () if may_be_whole || self.state == State::Root && characters.has('/') => false,
            () if !characters.has('.') || bound.no_dot_pair && stands_alone => true,
            () if characters.meets(separators) => false,
            () => {
                self.state == State::Name || self.ends_harmlessly(tail) || bound.not_only_dots && stands_alone
            }
        }
    }
}

impl Lex for Path {
    fn feed(&mut self, c: char) -> Harm {
        self.state = match (self.state, c) {
            // Below the root lies everything.
            (State::Start, '/') => State::Root,
            (_, '/' | '\\') => State::Segment,
            (State::Name, _) => State::Name,
            (_, '.' | INPUT) => State::Dots,
            _ => State::Name,
        };
        Harm::No
    }

    fn place(&self) -> &'static str {
        if self.state == State::Start { "the start of the path" } else { "a path below a folder" }
    }

    fn probes(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("../x", "`../`"),
            ("x/../../../x", "`../`"),
            ("/x/x", "a leading `/`"),
            ("..", "`..`"),
            ("x/....//....//....//x", "`../`"),
        ]
    }
}
