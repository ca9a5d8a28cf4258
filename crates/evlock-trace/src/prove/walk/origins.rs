//! Where a way ends other than in a constant or in input: in what the operator has set, or in what other
//! code writes, which a later walk goes on from.

use std::rc::Rc;

use super::{Mode, Step, Walker, Weight, layout::Witnessed};
use crate::{
    ir::Name,
    machine::value::{Change, Hop, Id, Kept, Kind, Value},
    models::Giver,
    project::{Holder, Owner},
    reason::Reason,
    strings::{Bound, Edit, Image, Lexer, Syntax, Tail},
};

const MOST_PICKS: usize = 6;
const MOST_LEADS: usize = 64;
const OPERATOR: &str = "that only the operator sets the environment and the settings; `--untrusted environment` takes them for input";
const START_UP: &str =
    "that the operator chooses what a server works out as it starts, its arguments included";

/// What a walk may take to be the operator's.
#[derive(Clone, Copy, Default)]
pub(in crate::prove) struct Trust {
    /// The finding itself names the environment as the source.
    pub is_environment_accused: bool,
    /// The project answers requests.
    pub serves: bool,
    /// The sink is in a handler.
    pub in_handler: bool,
    /// The sink itself runs as the program starts.
    pub at_start_up: bool,
}

/// All that a walk must know to go on elsewhere.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::prove) struct Resumed {
    lexer: Lexer,
    image: Image,
    tail: Tail,
    provable: bool,
    needs_structure: bool,
    unmodelled: bool,
    from_numbers: bool,
    kept: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::prove) struct Lead {
    pub holder: Holder,
    pub picks: Vec<Option<Name>>,
    pub resumed: Resumed,
}

impl Lead {
    /// To the whole value, at a sink where any text counts.
    pub fn of_any(holder: Holder) -> Self {
        let resumed = Resumed {
            lexer: Lexer::new(Syntax::Any, Default::default()),
            image: Image::default(),
            tail: Tail::End,
            provable: true,
            needs_structure: false,
            unmodelled: false,
            from_numbers: false,
            kept: false,
        };
        Self { holder, picks: Vec::new(), resumed }
    }
}

#[derive(Clone)]
pub(in crate::prove) struct Sighted<'a> {
    pub lead: Lead,
    pub trail: Vec<Id>,
    /// Whether input would get from it to the sink unchecked and unchanged.
    pub is_raw: bool,
    /// It needs no following unless other code may change this.
    pub unless_constant: Option<Rc<Kept<'a>>>,
}

/// A field that is taken from a value, and the mode in which the walk came to the field.
#[derive(PartialEq)]
pub(super) struct Pick {
    name: Option<Name>,
    mode: Mode,
    depth: usize,
}

impl<'a> Walker<'_, 'a> {
    pub(super) fn pick(&mut self, part: Id, mode: Mode) -> usize {
        let depth = mode.picks.map_or(1, |outer| self.picks[outer].depth + 1);
        if let Some(outer) = mode.picks.filter(|_| depth > MOST_PICKS) {
            return outer;
        }
        let name = self.graph[part]
            .path
            .as_ref()
            .filter(|_| !self.graph.is_item(part))
            .map(|path| path.segment.clone());
        let pick = Pick { name, mode: Mode { doubt: mode.doubt.map(|_| 0), ..mode }, depth };
        self.picks.iter().position(|known| *known == pick).unwrap_or_else(|| {
            self.picks.push(pick);
            self.picks.len() - 1
        })
    }

    /// Whether the way only reads a field of `whole` by its name.
    pub(super) fn takes_a_field(&self, whole: Id, mode: Mode) -> bool {
        let is_field = |&node: &Id| {
            matches!(self.graph[self.graph.core(node)].kind, Kind::Part(of) if self.graph[of].identity == whole)
                && !self.graph.is_item(self.graph.core(node))
        };
        mode.picks.is_some_and(|pick| self.picks[pick].name.is_some())
            || self.trail.last().is_some_and(is_field)
    }

    pub(super) fn resume(&mut self, resumed: &Resumed, value: Id, mode: Mode) -> Mode {
        let Resumed { needs_structure, unmodelled, from_numbers, kept, .. } = *resumed;
        let start = self.layout.start(resumed.lexer.clone(), resumed.tail);
        let mut landing = self.layout.with_image(start, |_| resumed.image.clone());
        landing.provable = resumed.provable;
        let ends = self.layout.ends(value, landing);
        let is_moved = |&end: &_| self.layout.lexer(end).place() != resumed.lexer.place();
        self.found.shifts_context |= !resumed.lexer.reads_the_start() && ends.iter().any(is_moved);
        Mode { landing, needs_structure, unmodelled, from_numbers, kept, ..mode }
    }

    fn sight(&mut self, holder: Holder, mode: Mode, unless_constant: Option<Rc<Kept<'a>>>) -> bool {
        let outer = std::iter::successors(mode.picks.map(|pick| &self.picks[pick]), |pick| {
            Some(&self.picks[pick.mode.picks?])
        });
        let (picks, modes): (Vec<_>, Vec<_>) = outer.map(|pick| (pick.name.clone(), pick.mode)).unzip();
        if picks.len() >= MOST_PICKS || self.class.custom || self.found.leads.len() >= MOST_LEADS {
            return false;
        }
        let Mode { landing, needs_structure, unmodelled, from_numbers, .. } =
            modes.last().copied().unwrap_or(mode);
        let resumed = Resumed {
            lexer: self.layout.lexer(landing).clone(),
            image: self.layout.image(landing).clone(),
            tail: landing.tail,
            provable: landing.provable,
            needs_structure,
            unmodelled,
            from_numbers,
            kept: mode.kept || !matches!(holder, Holder::Parameter { .. }),
        };
        let is_plain = |step: &Step<'_, 'a>| {
            matches!(
                step,
                Step::Within(..)
                    | Step::Piece
                    | Step::Restart
                    | Step::Edit(Edit::Normalise | Edit::Trim | Edit::Recase, _)
            )
        };
        let is_raw = mode.doubt.is_none()
            && !mode.astray
            && landing.witnessed != Witnessed::None
            && self.steps.iter().all(is_plain);
        let lead = Lead { holder, picks, resumed };
        if self.found.leads.iter().all(|known| known.lead != lead || is_raw && !known.is_raw) {
            self.found.leads.push(Sighted { lead, trail: self.trail.clone(), is_raw, unless_constant });
        }
        true
    }

    pub(super) fn reach_holder(&mut self, id: Id, mode: Mode) {
        let holder = self.graph.holders[&id].clone();
        if self.is_harmless(&Bound::ANY, mode) {
            let why = format!("whatever it holds, it lands in {}", self.layout.lexer(mode.landing).place());
            return self.note_safe(id, why, Weight::Defence);
        }
        // A caller may also be run with the function, and so give it its arguments and its object.
        let from_callers = match (&holder, &self.graph[id].kind) {
            (Holder::Parameter { .. }, _) => true,
            (_, &Kind::Part(whole)) => {
                self.visit_additions(self.graph[whole].identity, None, mode);
                self.graph.stems_from(whole, |value| matches!(value.kind, Kind::Parameter))
            }
            _ => false,
        };
        if mode.hopeless {
            return;
        }
        let is_sighted = self.sight(holder, mode, None);
        if from_callers {
            self.found.has_stray_parameter |= !is_sighted;
            self.found.parameter.get_or_insert_with(|| self.trail.clone());
        } else if !is_sighted {
            self.note_doubt(Reason::SharedState, "the value is one that other code sets", false);
        }
    }

    pub(super) fn reach_kept(&mut self, kept: &Rc<Kept<'a>>, mode: Mode) {
        let holder =
            || Holder::Field { owner: Owner::File(kept.unit.path.as_str().into()), name: kept.name.clone() };
        let is_plain = !kept.is_object
            && !kept.name.starts_with('<')
            && mode.picks.is_none()
            && !mode.hopeless
            && self.depth == 0;
        if !(is_plain && self.sight(holder(), mode, Some(kept.clone()))) {
            self.found.shared.push(kept.clone());
        }
    }

    pub(super) fn reach_setting(&mut self, id: Id, giver: Giver, key: Option<&Name>, mode: Mode) {
        let is_name = matches!(self.layout.lexer(mode.landing), Lexer::Path(_))
            && !self.layout.image(mode.landing).is_decoded()
            && !self.trail.iter().any(|&node| {
                self.graph[node]
                    .path
                    .as_ref()
                    .is_some_and(|it| it.parent.is_some() && matches!(&*it.segment, "path" | "parentPath"))
            });
        match giver {
            _ if self.is_harmless(&Bound::ANY, mode) => {
                self.note_safe(
                    id,
                    format!("whatever it holds, it lands in {}", self.layout.lexer(mode.landing).place()),
                    Weight::Defence,
                );
            }
            Giver::Listing if is_name => self.note_safe(
                id,
                "a name that is listed from a folder, and so leads out of none",
                Weight::HoldsNoText,
            ),
            Giver::Listing => self.note_doubt(
                Reason::UnmodelledCall,
                "the value is the name of a file, which anyone may have chosen",
                false,
            ),
            _ if self.scene.trust.is_environment_accused => {
                self.note_doubt(
                    Reason::NamedSource,
                    "the value is the operator's, which the finding names as its source",
                    false,
                );
            }
            _ => {
                // No request can have changed what was read before the first one came.
                self.found.settings.extend((!self.graph[id].at_start_up).then(|| key.cloned()));
                self.found.granted.push(OPERATOR);
                self.note_holding_variables();
                self.note_safe(id, "the operator sets it", Weight::HoldsNoText);
            }
        }
    }

    /// A path that a server works out before any request comes is the operator's, whatever it is made from.
    pub(super) fn is_set_at_start_up(&mut self, id: Id, mode: Mode) -> bool {
        let (graph, value, trust) = (self.graph, &self.graph[id], self.scene.trust);
        let is_argument = |value: &Value<'a>| matches!(&value.kind, Kind::Source(origin) if origin.giver == Giver::Arguments);
        let is_result = matches!(&value.kind, Kind::Pending(unread, _) if unread.callee.is_some());
        let is_candidate = is_result
            || is_argument(value)
            || matches!(value.kind, Kind::Unknown(..) | Kind::Library) && !graph.holders.contains_key(&id);
        if !(value.at_start_up && is_candidate && self.class.name == "path") || trust.is_environment_accused {
            return false;
        }
        let listens = value.site.is_some_and(|site| {
            [".listen(", "createServer("].iter().any(|call| site.unit.source.text.contains(call))
        });
        let has_arguments = graph.stems_from(id, is_argument);
        let is_server = listens
            || trust.in_handler
            || trust.serves && (mode.kept || !trust.at_start_up && !has_arguments);
        // A library's object may get a field's value later.
        let is_live = mode.picks.is_some()
            && !has_arguments
            && self
                .trail
                .iter()
                .any(|&node| matches!(graph[node].kind, Kind::Part(_)) && !graph[node].at_start_up);
        let has_input = graph
            .stems_from(id, |it| matches!(it.kind, Kind::Source(_) | Kind::Parameter) && !is_argument(it));
        let is_trusted =
            is_server && !is_live && !has_input && !graph.additions.contains_key(&value.identity);
        if is_trusted {
            self.found.granted.push(START_UP);
            self.note_holding_variables();
            self.note_safe(id, "it is fixed as the server starts", Weight::HoldsNoText);
        }
        is_trusted
    }

    /// What was read as the program started may be a collection, which other code changes later.
    fn note_holding_variables(&mut self) {
        let mut nodes = self.trail.iter().map(|&node| &self.graph[node]);
        let is_read_later =
            |it: &Value<'a>| matches!(it.kind, Kind::Part(_) | Kind::Setting(..)) && !it.at_start_up;
        let Some(later) = nodes.find(|it| is_read_later(it)) else { return };
        let variables = nodes.filter_map(|it| match (&it.kind, it.site) {
            (Kind::Step(_, Hop::Assigned(name)), Some(site)) if it.at_start_up => {
                Some((name.clone(), site.unit))
            }
            _ => None,
        });
        let member = later.path.as_ref().filter(|_| {
            matches!(later.kind, Kind::Setting(..)) && later.site.is_some_and(|it| !it.text().ends_with(')'))
        });
        let member = member.zip(later.site).map(|(path, site)| (path.segment.clone(), site.unit));
        self.found.shared.extend(
            variables
                .chain(member)
                .map(|(name, unit)| Rc::new(Kept { name, unit, is_object: false, is_local: false })),
        );
    }

    /// Whether the way takes one value out of a URL's query, all of which the sender chooses.
    pub(super) fn is_from_query(&self) -> bool {
        self.trail.iter().filter_map(|&node| self.graph[node].path.as_ref()).any(|path| {
            matches!(&*path.segment, "searchParams" | "URLSearchParams" | "parse_qs")
                || &*path.segment == "parse" && matches!(&*path.root().segment, "qs" | "querystring")
        })
    }

    /// Whether a library builds its user's argument into something of its own, and does not just act on it.
    pub(super) fn is_built_in(&self, mode: Mode) -> bool {
        let (graph, lexer) = (self.graph, self.layout.lexer(mode.landing));
        let has_words = |&part: &Id| {
            graph.ancestry(part).take(8).any(
                |it| matches!(&it.constant, Some(crate::ir::Literal::Text(text)) if !text.trim().is_empty()),
            )
        };
        let is_joined = self.trail.iter().any(|&node| matches!(&graph[node].kind, Kind::Derived(parts, Change::Joined) if parts.iter().any(has_words)));
        match self.class.name.as_str() {
            "prototype" => true,
            "path" => is_joined && lexer.restarted().as_ref() != Some(lexer),
            "command" | "sql" | "nosql" | "ldap" | "xpath" | "code" | "template" => is_joined,
            _ => false,
        }
    }
}
