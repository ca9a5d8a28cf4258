//! Walks back through the steps that make one text of others.

use super::{
    Landing, Mode, Step, Walker, Weight,
    layout::{Witnessed, few},
};
use crate::{
    ir::Name,
    machine::value::{Change, Id, Kind},
    models::Sanitiser,
    reason::Reason,
    strings::{Bound, Charset, Edit, Harm, Image, Lexer, Tail},
};

impl<'g, 'a> Walker<'g, 'a> {
    pub(super) fn part(&mut self, id: Id, whole: Id, mode: Mode) {
        let is_item = self.graph.is_item(id);
        self.steps.extend(is_item.then_some(Step::Piece));
        let landing = self.layout.after(mode.landing, None);
        let picks = Some(self.pick(id, mode));
        self.visit(whole, Mode { landing, picked: mode.picked || !is_item, picks, ..mode });
    }

    pub(super) fn derived(&mut self, id: Id, inputs: &'g [Id], change: &'g Change<'a>, mut mode: Mode) {
        mode.picks = None;
        if mode.needs_structure
            && !matches!(change, Change::Gathered | Change::Fields | Change::Parsed | Change::Doubted(_))
        {
            mode = self.doubting(mode, Reason::UncertainContext, "it is text, which this sink takes as data");
        }
        match change {
            Change::Joined => self.joined(inputs, false, mode),
            Change::Arguments => self.joined(inputs, true, mode),
            Change::Fields if mode.picked => {
                let mode = self.doubting(
                    mode,
                    Reason::Imprecise,
                    "it may be in another field than the one that is used",
                );
                self.repeated(inputs, mode);
            }
            // A collection is logged as a literal, with its text in quotes.
            Change::Gathered | Change::Fields
                if matches!(self.layout.lexer(mode.landing), Lexer::Line(_))
                    && !self.layout.image(mode.landing).cut =>
            {
                let mode = self.doubting(
                    mode,
                    Reason::UncertainStep,
                    "it is inside an object, which may be written in quotes",
                );
                self.visit_all(inputs, mode);
            }
            Change::Gathered | Change::Fields | Change::Repeated => self.repeated(inputs, mode),
            Change::Unplaced => self.visit_all(inputs, Mode { landing: mode.landing.unsure(), ..mode }),
            Change::Converted => self.visit_all(inputs, mode),
            Change::Restarting => {
                let restarted = self
                    .layout
                    .lexer(mode.landing)
                    .restarted()
                    .map(|lexer| self.layout.with_lexer(mode.landing, lexer));
                for landing in [mode.landing].into_iter().chain(restarted) {
                    self.visit_all(inputs, Mode { landing, ..mode });
                    self.steps.push(Step::Restart);
                }
            }
            Change::Copied | Change::Relative | Change::CommonRoot => {
                self.steps.push(Step::Piece);
                let landing = self.layout.after(mode.landing, None);
                self.repeated(inputs, Mode { landing, ..mode });
            }
            Change::Parsed | Change::Decoded => {
                if self.is_still_encoded(id, mode) {
                    mode = self.doubting(
                        mode,
                        Reason::UncertainStep,
                        "it is a part of a URL, which the parser encodes",
                    );
                }
                self.steps.push(Step::Decoding);
                let landing = self.layout.with_image(mode.landing, |_| Image::after_decoding());
                let is_parsed = matches!(change, Change::Parsed);
                let (needs_structure, from_numbers) =
                    (mode.needs_structure && !is_parsed, mode.from_numbers || !is_parsed);
                let mode = Mode {
                    landing,
                    needs_structure,
                    from_numbers,
                    parsed: is_parsed,
                    only_text: false,
                    ..mode
                };
                // What is parsed for its structure has no text of its own to leave.
                let landing = if is_parsed && self.class.name == "nosql" {
                    self.layout.start(Lexer::new(Default::default(), Default::default()), Tail::End)
                } else {
                    landing
                };
                self.visit_all(inputs, Mode { landing, ..mode });
            }
            Change::Scalar => {
                self.number(id, inputs, "a number, or something else that holds no text".into(), mode)
            }
            Change::Edited(edit, name) => self.edited(id, inputs, edit, name, mode),
            Change::Sanitised(rule, name) => self.sanitised(id, inputs, rule, name, mode),
            Change::Doubted(why) => {
                let mode = self.doubting(mode, Reason::UncertainStep, *why);
                self.visit_all(inputs, mode);
            }
        }
    }

    /// JavaScript's `URL` encodes all that it gives, but for the values of its query.
    fn is_still_encoded(&self, parsed: Id, mode: Mode) -> bool {
        let name = |id: Id| self.graph[id].path.as_ref().map_or("", |path| &path.segment);
        let is_decoded = self.steps.iter().any(|step| matches!(step, Step::Edit(Edit::PercentDecode, _)));
        let is_encoded = match name(parsed) {
            "URL" => !self.trail.iter().any(|&node| name(node) == "searchParams"),
            "URLSearchParams" => !mode.picked && !self.layout.image(mode.landing).cut,
            _ => false,
        };
        is_encoded
            && !is_decoded
            && !self.class.custom
            && !matches!(self.layout.lexer(mode.landing), Lexer::Url(_))
    }

    /// A user's class has no built-in sanitisers: for it, a number is still the input.
    fn number(&mut self, id: Id, inputs: &[Id], why: String, mode: Mode) {
        let mode = match () {
            () if self.class.custom => mode,
            () if mode.from_numbers => {
                self.doubting(mode, Reason::UncertainStep, "it is a number that is turned back into text")
            }
            () if self.layout.lexer(mode.landing).minds_numbers() => self.doubting(
                mode,
                Reason::UncertainContext,
                "it is converted, but a number or an address can still choose the host or the port",
            ),
            () => return self.note_no_text(id, why),
        };
        self.visit_all(inputs, mode);
    }

    fn joined(&mut self, parts: &'g [Id], are_arguments: bool, mode: Mode) {
        let mut tails = vec![mode.landing.tail; parts.len()];
        for index in (1..parts.len()).rev() {
            tails[index - 1] = self.layout.tail_before(parts[index], mode.landing.with_tail(tails[index]));
        }
        let mut starts = vec![mode.landing];
        for (index, &part) in parts.iter().enumerate() {
            self.steps.push(Step::Within(parts, index));
            for &start in &starts {
                self.visit(part, Mode { landing: start.with_tail(tails[index]), ..mode });
            }
            self.steps.pop();
            if parts[index + 1..].iter().any(|&later| self.graph[later].constant.is_none()) {
                starts = self.ends_of(part, &starts, are_arguments);
            }
        }
    }

    fn ends_of(&mut self, part: Id, starts: &[Landing], is_argument: bool) -> Vec<Landing> {
        let mut ends = Vec::new();
        for mut end in starts.iter().flat_map(|&start| self.layout.ends(part, start)).collect::<Vec<_>>() {
            if is_argument {
                end = self.layout.with_lexer(end, self.layout.lexer(end).clone().at_next_argument());
            }
            ends.extend((!ends.contains(&end)).then_some(end));
        }
        few(ends)
    }

    /// Each part may follow any other. Input is said to do harm only in the order that is written.
    fn repeated(&mut self, parts: &[Id], mode: Mode) {
        let mut starts =
            vec![mode.landing.with_tail(if parts.len() > 1 { Tail::Open } else { mode.landing.tail })];
        let is_constant = |&part: &Id| self.graph[part].constant.is_some();
        let anywhere = if parts.iter().all(is_constant) {
            Vec::new()
        } else {
            self.layout.starts_among(parts, starts[0])
        };
        starts[0] = starts[0].witnessed_by(anywhere.first().map_or(Witnessed::Any, |first| first.witnessed));
        let is_cut = self.layout.image(mode.landing).cut;
        for &part in parts {
            let unordered = anywhere
                .iter()
                .filter(|landing| !starts.contains(landing))
                .map(|landing| landing.witnessed_by(Witnessed::None));
            for landing in starts.iter().copied().chain(unordered).collect::<Vec<_>>() {
                self.visit(part, Mode { landing, ..mode });
            }
            if !is_cut && !anywhere.is_empty() {
                starts = self.ends_of(part, &starts, false);
            }
        }
    }

    fn edited(&mut self, id: Id, inputs: &[Id], edit: &'g Edit, name: &Name, mode: Mode) {
        let lexer = self.layout.lexer(mode.landing);
        let (is_path, is_url) = (matches!(lexer, Lexer::Path(_)), matches!(lexer, Lexer::Url(_)));
        let is_below_a_folder = is_path && lexer.harm("/x/x", Tail::End) == Harm::No;
        // A path that starts at the root has no `..` left once it is normalised.
        let is_rooted = matches!(edit, Edit::Normalise)
            && is_below_a_folder
            && inputs.iter().all(|&input| self.starts_with_slash(input));
        let undotted = Bound { no_dot_pair: true, ..Bound::ANY };
        let mut landing = self.layout.after(mode.landing, Some(edit));
        // Whichever separators the system has, none is left.
        if is_path && matches!(edit, Edit::LastSegment) {
            landing = self.layout.with_image(landing, |image| image.refusing(Charset::of_text("\\")));
        }
        let is_whole = self.graph[id].constant.is_none()
            && !self.is_harmless(&Bound::ANY, mode)
            && ((is_rooted || edit.removes_dot_pairs()) && self.is_harmless(&undotted, mode)
                || self.is_harmless(&Bound::ANY, Mode { landing, ..mode }));
        if is_whole {
            let why =
                format!("`{name}` leaves nothing that can do harm in {}", self.layout.lexer(landing).place());
            return self.note_safe(id, why, Weight::Defence);
        }
        if is_url && matches!(edit, Edit::Normalise) {
            landing = self.layout.with_lexer(landing, self.layout.lexer(landing).clone().with_climbing());
        }
        let is_undone = mode.parsed && &**name == "quoting";
        self.steps.extend((!is_undone).then_some(Step::Edit(edit, name.clone())));
        let only_text = mode.only_text || !matches!(edit, Edit::Refuse(_)) && &**name != "quoting";
        self.visit_all(inputs, Mode { landing, only_text, parsed: mode.parsed && !is_undone, ..mode });
    }

    fn starts_with_slash(&self, text: Id) -> bool {
        match &self.graph[self.graph.unconverted(text)].kind {
            Kind::Derived(parts, Change::Joined) => {
                parts.first().is_some_and(|&first| self.starts_with_slash(first))
            }
            _ => {
                self.graph.constant(text).is_some()
                    && self.graph.text(text).is_some_and(|text| text.starts_with('/'))
            }
        }
    }

    fn sanitised(&mut self, id: Id, inputs: &[Id], rule: &Sanitiser, name: &Name, mode: Mode) {
        let (lexer, image) = (self.layout.lexer(mode.landing), self.layout.image(mode.landing));
        let (is_listed, is_for_all) = (self.class.is_among(&rule.classes), rule.classes.fit("all"));
        let is_intact = image.is_verbatim() && !mode.unmodelled;
        let holds_here = match lexer {
            Lexer::Html(_) if rule.added => lexer.harm("x(:", Tail::Open) == Harm::No,
            _ if rule.added => true,
            // Taking operators out of an object does nothing to the text of a `$where`.
            _ if self.class.name == "nosql" => mode.needs_structure,
            _ => self.layout.is_provable(mode.landing) && !image.cut && lexer.takes_token(),
        };
        let mode = match () {
            () if rule.reversible && image.is_decoded() => return self.visit_all(inputs, mode),
            () if is_listed && is_for_all && !rule.added => {
                return self.number(id, inputs, format!("`{name}` gives a value that holds no text"), mode);
            }
            () if is_listed && (is_for_all || is_intact && holds_here) => {
                return self.note_safe(
                    id,
                    format!("`{name}` makes it safe for {}", self.class.sink),
                    Weight::Defence,
                );
            }
            () if self.class.custom || rule.escapes.is_some() => mode,
            () if rule.holds.as_ref().is_some_and(|ranges| {
                self.is_harmless(&Bound::made_of(Charset::of_ranges(ranges)), mode)
            }) =>
            {
                return self.note_safe(
                    id,
                    format!("`{name}` gives only characters that are harmless here"),
                    Weight::Defence,
                );
            }
            () if is_listed => self.doubting(
                mode,
                Reason::UncertainContext,
                format!("`{name}` escapes it, which may not be enough where it lands"),
            ),
            () if rule.holds.is_some() || self.class.is_among(&rule.weakens) => {
                self.doubting(mode, Reason::UncertainStep, format!("`{name}` may make it safe"))
            }
            () => mode,
        };
        // A cleaner that is not modelled by its characters may also decode them.
        let landing = match rule.escapes {
            Some(_) => mode.landing,
            None => self.layout.with_image(mode.landing, |_| Image::after_decoding()),
        };
        let is_weakened = self.class.custom && rule.weakens.iter().any(|class| class == self.class.name);
        let mode = if is_weakened {
            self.doubting(mode, Reason::UncertainStep, format!("`{name}` may make it safe"))
        } else {
            mode
        };
        self.visit_all(inputs, Mode { landing, ..mode });
    }
}
