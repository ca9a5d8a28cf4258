//! Calls that no model covers, and what they may do to their arguments.

use std::rc::Rc;

use super::{
    Call, Fate, Machine, OpaqueCall,
    value::{Form, Id, Kind, Limit, Unread},
};
use crate::models::Path;

/// What makes a value that looks like text, and that any call may write into.
const BUFFERS: [&str; 5] = ["bytearray", "BytesIO", "StringIO", "NewBuffer", "NewBufferString"];

impl<'a> Machine<'a, '_> {
    /// What a call that is not run may have read.
    pub(super) fn escape(&mut self, receiver: Option<Id>, call: &Call<'a>, fate: &Fate) -> Vec<Id> {
        call.all().into_iter().for_each(|argument| self.may_go_on(argument));
        self.release_arguments(receiver, call, fate)
    }

    pub(super) fn note_opaque_call(&mut self, name: &str, file: Option<Unread>, result: Id, call: &Call<'a>) {
        if self.setting_up == 0 {
            let arguments = call.all().into_iter().filter(|&argument| !self.is_callable(argument)).collect();
            let arguments = self.contents_of(arguments, call.site);
            self.run.opaque_calls.push(OpaqueCall {
                site: call.site,
                name: name.into(),
                arguments,
                result,
                file,
            });
        }
    }

    /// Such a call may have put `result`, or anything else, into the objects that it was given.
    pub(super) fn taint_objects(&mut self, receiver: Option<Id>, call: &Call<'a>, result: Id) {
        let mut pending: Vec<Id> = receiver.into_iter().chain(call.all()).collect();
        let mut seen = Vec::new();
        while let Some(value) = pending.pop() {
            for each in self.run.graph.alternatives(value) {
                if seen.contains(&each) || !self.spend(1) {
                    continue;
                }
                match self.run.graph[each].kind {
                    Kind::Object { id, .. } => {
                        let held = self.object(id).values();
                        pending.extend(held.into_iter().filter(|&inner| self.run.graph[inner].structural));
                        let mut object = (*self.object(id)).clone();
                        // The project's own code is worth a look before what the object held is believed.
                        if let Kind::Pending(file, _) = self.run.graph[result].kind.clone() {
                            let mut is_instance = |value: Id| {
                                self.as_object(value)
                                    .is_some_and(|(_, object)| matches!(object.form, Form::Instance(_)))
                            };
                            if Some(value) != receiver
                                && is_instance(each)
                                && object.values().into_iter().any(is_instance)
                            {
                                self.run.may_rearrange.push(file.clone());
                            }
                            for old in
                                object.fields.iter_mut().map(|field| &mut field.1).chain(&mut object.items)
                            {
                                let is_data = !self.run.graph[*old].structural
                                    || Some(value) != receiver && !self.is_callable(*old);
                                if is_data && self.run.graph[*old].constant.is_none() {
                                    let held = self.contents(*old, call.site);
                                    *old = self
                                        .run
                                        .graph
                                        .add(Kind::Pending(file.clone(), vec![held]), Some(call.site));
                                }
                            }
                        }
                        object.rest.push(result);
                        self.change(id, |old| *old = object);
                    }
                    Kind::Pointer(slot) if self.run.graph[self.read(slot)].structural => {
                        pending.push(self.read(slot))
                    }
                    Kind::Source(_) | Kind::Part(_) | Kind::Parameter
                        if self.overwritten.contains(&self.run.graph[each].identity)
                            && call.at(0) == Some(value)
                            && call.all().len() > 1 =>
                    {
                        self.run.graph.add_to(each, result);
                    }
                    Kind::Pointer(_) => self.fill(each, result, false, call.site),
                    // A builder or a URL that a library made from constants can be changed by its methods.
                    Kind::Derived(..)
                        if Some(value) == receiver
                            && !call.all().is_empty()
                            && self.run.graph[each].constant.is_none() =>
                    {
                        self.run.graph.add_to(each, result);
                    }
                    Kind::Derived(..)
                        if self.run.graph[each]
                            .path
                            .as_ref()
                            .is_some_and(|path| BUFFERS.contains(&&*path.segment))
                            && Some(value) != receiver =>
                    {
                        self.run.graph.add_to(each, result)
                    }
                    _ => {}
                }
                seen.push(each);
            }
        }
    }

    pub(super) fn unknown_call(&mut self, path: &Rc<Path>, receiver: Option<Id>, call: &Call<'a>) -> Id {
        let inputs = self.escape(receiver, call, &Fate::Unknown);
        let result = self.run.graph.named(
            Kind::Unknown(format!("`{}`, which is not modelled", path.segment).into(), inputs),
            call.site,
            path.clone(),
        );
        if let Some(file) = call.keyword("file") {
            self.amend(file, "write", &call.positional, call.site);
        }
        // A router only reads a route's options.
        if call.site.unit.index.routes.iter().any(|route| route.span == call.site.span)
            && self.is_on_route(call.site)
        {
            self.call_back(&call.all(), Some(path), call.site);
            return result;
        }
        // It may take items out of a collection, or move them.
        for collection in call.all() {
            if self
                .as_object(collection)
                .is_some_and(|(_, object)| matches!(object.form, Form::List | Form::Map))
            {
                self.thin_out(collection, call.site);
            }
        }
        self.taint_objects(receiver, call, result);
        self.call_back(&call.all(), Some(path), call.site);
        // What is given the answer of a test may throw for one of the answers.
        let answers = call
            .all()
            .into_iter()
            .filter(|&argument| matches!(self.run.graph[self.run.graph.core(argument)].kind, Kind::Test(..)));
        self.learn(self.facts_behind(&Vec::from_iter(answers), &mut 100));
        let is_validator =
            |path: &Path| !path.is_variable && self.rules.lists(|library| &library.validators, &path.segment);
        if is_validator(path) || path.rooted && is_validator(path.root()) {
            let is_request = |argument: Id| {
                self.run.graph[argument]
                    .path
                    .as_ref()
                    .is_some_and(|path| &*path.segment == "Request" && path.parent.is_none())
            };
            self.filtered_request |= path.rooted && call.all().into_iter().any(is_request);
            self.checked_by(
                result,
                Limit::Checked,
                call.all().into_iter().chain(receiver.filter(|_| call.all().is_empty())),
            );
        }
        result
    }

    /// Code that is not run may set again the fields that this run has set on what it is given.
    fn may_overwrite(&mut self, given: impl Iterator<Item = Id>, result: Id) {
        let owners = Vec::from_iter(
            given.map(|value| self.run.graph[value].identity).filter(|it| self.overwritten.contains(it)),
        );
        let fields = self
            .parts
            .iter()
            .take(if owners.is_empty() { 0 } else { usize::MAX })
            .filter(|(place, _)| owners.contains(&place.0));
        let mut slots = Vec::from_iter(
            fields.filter_map(|(_, part)| part.1).filter(|slot| self.state.slots.contains_key(slot)),
        );
        slots.sort_unstable();
        for slot in slots {
            let either = self.run.graph.choice(vec![self.read(slot), result]);
            self.state.slots.insert(slot, either);
        }
    }

    /// A call of what unread code gave, or of a method of that. The call that gave it must be run first.
    pub(super) fn pending_after(&mut self, earlier: &Unread, receiver: Option<Id>, call: &Call<'a>) -> Id {
        let result = self.pending(earlier, receiver, call);
        if let Kind::Pending(unread, _) = &mut self.run.graph.edit(result).kind
            && earlier.callee.is_some()
            && !self.plan.called.contains(earlier)
        {
            *unread = earlier.clone();
        }
        result
    }

    /// A call into a file that the trace has not entered.
    pub(super) fn pending(&mut self, file: &str, receiver: Option<Id>, call: &Call<'a>) -> Id {
        let callee = call.callee();
        if self.is_logging(file, callee) {
            self.release_arguments(None, call, &Fate::Logged);
            return self.run.graph.unknown(format!("the result of `{callee}`"), Vec::new(), call.site);
        }
        let file = Unread { file: file.into(), callee: Some(callee.into()) };
        self.may_throw(call.site);
        let inputs = self.escape(receiver, call, &Fate::Unread(file.clone()));
        let result = self.run.graph.add(Kind::Pending(file.clone(), inputs), Some(call.site));
        self.taint_objects(receiver, call, result);
        self.may_overwrite(receiver.into_iter().chain(call.all()), result);
        self.call_back_with(&call.all(), None, Some(result), call.site);

        self.note_opaque_call(callee, Some(file.clone()), result, call);
        self.note_unread_call(result, call);
        // It may throw unless it likes its arguments.
        if self.rules.lists(|library| &library.validators, callee) {
            self.checked_by(result, Limit::Pending(file), call.all().into_iter());
        }
        result
    }
}
