//! Where data enters a program, and whose it is.

use std::rc::Rc;

use super::{
    Call, Machine,
    value::{Id, Kind, Object, Origin},
};
use crate::{
    ir::{Literal, Name},
    models::{Giver, Path, Source, Words},
    project::Site,
    scope::Untrusted,
    strings::Charset,
};

impl<'a> Machine<'a, '_> {
    /// The value of a source.
    pub(super) fn given(&mut self, source: &Source, path: &Rc<Path>, site: Site<'a>) -> Id {
        let kind = match source.origin {
            Giver::Environment | Giver::Settings => {
                return self.setting(source.origin, None, path.clone(), site);
            }
            Giver::Listing => {
                let name = self.run.graph.named(Kind::Setting(Giver::Listing, None), site, path.clone());
                let is_one = path.segment.to_lowercase().ends_with("name");
                return if is_one { name } else { self.allocate(Object::many(name), site) };
            }
            _ if &*path.segment == "path" && self.routing.is_fixed() => Kind::Trusted,
            _ => Kind::Source(self.origin(source, path)),
        };
        self.run.graph.named(kind, site, path.clone())
    }

    pub(super) fn setting(&mut self, giver: Giver, key: Option<Name>, path: Rc<Path>, site: Site<'a>) -> Id {
        let name = key.clone().unwrap_or_else(|| path.segment.clone());
        let kind = match giver {
            Giver::Environment if self.rules.lists(|library| &library.remote_variables, &name) => {
                Kind::source(&name, false, format!("a server sets `{name}` from what a client sends"))
            }
            Giver::Environment | Giver::Settings if self.plan.scope.distrusts(Untrusted::Environment) => {
                Kind::source(
                    &name,
                    false,
                    "an attacker controls the environment or the settings, as --untrusted says".into(),
                )
            }
            _ => Kind::Setting(giver, key),
        };
        self.run.graph.named(kind, site, path)
    }

    fn origin(&self, source: &Source, path: &Path) -> Rc<Origin> {
        let condition = match &source.given_by {
            Some(giver) => format!("an attacker controls {giver}"),
            None => format!("{} runs for a request that an attacker can send", self.describe_function()),
        };
        let is_restricted =
            !self.routing.is_known() && source.unless_in_file.occur_in(&self.frame.unit.source.text);
        let mut weak_for = source.weak_for.clone();
        // A request for `//other.example` has that for its path.
        weak_for
            .0
            .retain(|class| class != "redirect" || !self.routing.takes_any_path || &*path.segment == "href");
        Rc::new(Origin {
            giver: source.origin,
            name: path.segment.clone(),
            structured: source.structured,
            own_items: source.own_items,
            lacks: Charset::of_text(&source.lacks),
            weak_for: if is_restricted || self.filtered_request && source.given_by.is_none() {
                Words(vec!["all".into()])
            } else {
                weak_for
            },
            condition,
        })
    }

    pub(super) fn source_call(
        &mut self,
        source: &'a Source,
        path: &Rc<Path>,
        receiver: Option<Id>,
        call: &Call<'a>,
    ) -> Id {
        let (site, key) = (call.site, call.at(0).and_then(|key| self.run.graph.text(key)));
        if matches!(source.origin, Giver::Environment | Giver::Settings) {
            let defaults = call.all().into_iter().skip(1);
            let all =
                [self.setting(source.origin, key, path.clone(), site)].into_iter().chain(defaults).collect();
            return self.run.graph.choice(all);
        }
        let value = self.given(source, path, site);
        if let Some(first) = source.fills {
            let targets = if source.given_by.is_some() { call.all() } else { Vec::from_iter(call.at(first)) };
            targets
                .into_iter()
                .skip(if source.given_by.is_some() { first } else { 0 })
                .for_each(|target| self.fill(target, value, false, site));
            return self.run.graph.unknown(format!("the result of `{}`", path.segment), Vec::new(), site);
        }
        // Asking a request for the same parameter again gives the same value.
        if let (Some(receiver), Some(key)) = (receiver, key.or(call.at(0).is_none().then(Name::default)))
            && !self.run.graph[value].structural
        {
            let place = (self.run.graph[receiver].identity, Literal::Pattern(path.segment.clone(), key));
            self.run.graph.edit(value).identity = self.parts.entry(place).or_insert((value, None)).0;
        }
        let is_captured = matches!(&*path.segment, "URLParam" | "Param" | "param" | "PathValue" | "Params");
        let name = call.positional.last().filter(|_| is_captured).and_then(|&name| self.run.graph.text(name));
        name.and_then(|name| self.captured(value, &name, site)).unwrap_or(value)
    }

    /// An argument of a function that a library exports.
    pub(super) fn users_argument(&mut self, function: &str, name: &str, site: Site<'a>) -> Id {
        let condition = format!("a program that uses this library gives untrusted input to `{function}`");
        self.run.graph.named(Kind::given_by(Giver::Caller, name, true, condition), site, Path::variable(name))
    }
}
