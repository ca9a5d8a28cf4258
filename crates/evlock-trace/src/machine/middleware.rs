//! Runs what stands between a request and its handler: the route's pattern, its schema and its middleware.

use std::{mem::take, sync::LazyLock};

use regex::Regex;

use super::{
    Call, Machine,
    schemas::Schema,
    state::State,
    value::{Closure, Form, Id, Kind, Object, ObjectId, UNSET},
};
use crate::{
    ir::{Function, Literal, Name, Node, Op, Route, Unit},
    language::{Language, is_word_break},
    project::Site,
    strings::Anchored,
};

const MOST_ROUTES: usize = 8;
const MOST_MIDDLEWARE: usize = 16;

/// `:name(pattern)` and `{name:pattern}`.
static RESTRICTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r":(\w+)\(((?:[^()]|\([^()]*\))*)\)|\{(\w+):((?:[^{}]|\{[^{}]*\})*)\}")
        .expect("a valid pattern")
});

#[derive(Default)]
pub(super) struct Routing<'a> {
    /// The patterns of the handler's routes, where those are known.
    patterns: Vec<Name>,
    /// Whether the route fixes no start of the path.
    pub takes_any_path: bool,
    /// What stands for `next` while middleware runs, and the states in which it was called.
    next: Option<(ObjectId, Vec<State<'a>>)>,
}

impl Routing<'_> {
    pub fn is_known(&self) -> bool {
        !self.patterns.is_empty()
    }

    /// Whether no route has a part that a client chooses.
    pub fn is_fixed(&self) -> bool {
        let is_plain = |c: char| c.is_alphanumeric() || "/-_.".contains(c);
        self.is_known() && self.patterns.iter().all(|pattern| pattern.chars().all(is_plain))
    }

    pub fn is_next(&self, id: ObjectId) -> bool {
        self.next.as_ref().is_some_and(|next| next.0 == id)
    }
}

impl<'a> Machine<'a, '_> {
    /// Flask's and FastAPI's routes are written on the function.
    pub(super) fn note_decorated_routes(&mut self, function: &Function) {
        let is_route = |it: &&Node| {
            it.last_name()
                .is_some_and(|name| matches!(&**name, "route" | "get" | "post" | "put" | "patch" | "delete"))
        };
        let pattern = |decorator: &Node| match &decorator.op {
            Op::Call { arguments, .. } => arguments.first()?.as_text().cloned(),
            _ => None,
        };
        self.routing.patterns = function
            .decorators
            .iter()
            .filter(is_route)
            .map(pattern)
            .collect::<Option<_>>()
            .unwrap_or_default();
    }

    /// A parameter of the route, if every route has a pattern for it.
    pub(super) fn captured(&mut self, value: Id, name: &str, site: Site<'a>) -> Option<Id> {
        let is_own = |route: &Name| route.split(is_word_break).any(|word| word == name);
        if !self.routing.patterns.iter().any(is_own) {
            let restricts = format!(r#"/(\{{{0}:|:{0}\()"#, regex::escape(name));
            self.program.first_match(self.language, &[name], &restricts)?;
            return Some(self.doubted(value, "the route that its own is mounted on may restrict it", site));
        }
        let mut schemas = Vec::new();
        for route in &self.routing.patterns {
            let parts = RESTRICTED
                .captures_iter(route)
                .map(|found| Vec::from_iter(found.iter().skip(1).flatten().map(|it| it.as_str())));
            let pattern = parts.into_iter().find(|parts| parts[0] == name)?[1];
            (!matches!(pattern, "*" | ".*" | ".+")).then_some(())?;
            schemas.push(Schema::matching(pattern, "", self.language, Anchored::Whole));
        }
        let all = Vec::from_iter(schemas.iter().map(|schema| self.validated(schema, value, site)));
        (!all.is_empty()).then(|| self.run.graph.choice(all))
    }

    /// Goes through each route to a handler that has a name.
    pub(super) fn pass_routes(&mut self, handler: &Closure<'a>, call: &Call<'a>) {
        self.run.has_routes = true;
        if !self.plan.outermost().routed {
            return;
        }
        let callers = self.program.callers(handler.unit, handler.function);
        let sites = callers.sites.iter().filter_map(|caller| self.program.site(&caller.address));
        let route_at = |site: Site<'a>| {
            let place = |route: &'a Route| {
                Some((
                    site.unit,
                    route,
                    route
                        .arguments
                        .iter()
                        .position(|it| it.span.contains(site.span) && !matches!(it.op, Op::Function(_)))?,
                ))
            };
            site.unit.index.routes.iter().find_map(place)
        };
        let uses =
            Vec::from_iter(sites.filter(|site| !crate::language::is_test(&site.unit.path)).map(route_at));
        let routes = Vec::from_iter(uses.iter().flatten().copied().take(MOST_ROUTES));
        if routes.is_empty() {
            // Fastify and hapi also take a route as one object.
            let mut places = callers
                .sites
                .iter()
                .filter_map(|caller| self.program.site(&caller.address))
                .chain([call.site]);
            self.filtered_request |= places.any(is_in_checked_route);
            return;
        }
        if routes.len() < uses.len() || !callers.are_all_found {
            // A probe does without what the routes would show.
            if self.plan.probe.is_some() {
                return self.filtered_request |= routes.iter().any(|&(.., place)| place > 1);
            }
            self.run.imprecise = Some("not every use of the handler is a route that was read");
        }
        self.note_patterns(routes.iter().map(|found| found.1));
        if self.language == Language::JavaScript {
            self.branches(routes, |machine, (unit, route, place)| {
                let module = machine.module(unit);
                let before = machine.within(module, |machine| machine.eval_all(&route.arguments[..place]));
                machine.pass_route(unit, route, &before, handler, call);
                UNSET
            });
        }
    }

    /// Goes through the route that a handler is written in. `before` are the arguments before it.
    pub(super) fn pass_own_route(&mut self, before: &[Id], handler: &Closure<'a>, call: &Call<'a>) {
        let unit = call.site.unit;
        let route = unit.index.routes.iter().find(|route| route.span == call.site.span);
        self.run.has_routes |= route.is_some();
        match route {
            Some(route) => self.note_patterns([route].into_iter()),
            None => {
                self.routing.takes_any_path = call
                    .site
                    .text()
                    .split('(')
                    .next()
                    .is_some_and(|callee| callee.ends_with("createServer") || callee == "app.use")
            }
        }
        match route.filter(|_| self.plan.outermost().routed && self.language == Language::JavaScript) {
            Some(route) => self.pass_route(unit, route, before, handler, call),
            None => before.iter().for_each(|&each| self.filtered_request |= self.may_validate(each, handler)),
        }
    }

    fn note_patterns(&mut self, routes: impl Iterator<Item = &'a Route> + Clone) {
        // What `use` is given matches every path below its own.
        let pattern = |route: &Route| {
            route
                .pattern
                .as_ref()
                .map(|it| if &*route.verb == "use" { format!("{it}*").into() } else { it.clone() })
        };
        self.routing.patterns = routes.clone().map(pattern).collect::<Option<_>>().unwrap_or_default();
        let is_open = |route: &Route| {
            route.pattern.as_deref().is_none_or(|it| matches!(it, "*" | "/*"))
                && matches!(route.router.as_deref(), Some("app" | "server"))
        };
        self.routing.takes_any_path = routes.into_iter().any(is_open);
    }

    fn pass_route(
        &mut self,
        unit: &'a Unit,
        route: &'a Route,
        own: &[Id],
        handler: &Closure<'a>,
        call: &Call<'a>,
    ) {
        let (module, path) = (self.module(unit), route.pattern.as_deref().unwrap_or_default());
        let is_earlier = |it: &&Route| {
            it.router == route.router
                && it.span != route.span
                && unit.around(it.span).count() == unit.around(route.span).count()
        };
        for earlier in unit
            .index
            .routes
            .iter()
            .filter(|it| matches!(&*it.verb, "use" | "param"))
            .filter(is_earlier)
            .take(MOST_MIDDLEWARE)
        {
            let parameter =
                earlier.arguments.first().and_then(Node::as_text).filter(|_| &*earlier.verb == "param");
            let applies = match parameter {
                Some(name) => path
                    .split(|c: char| !c.is_alphanumeric() && !"_:".contains(c))
                    .any(|part| part.strip_prefix(':') == Some(name)),
                None => {
                    earlier.span.end <= route.span.start
                        && earlier.pattern.as_deref().is_none_or(|start| {
                            path.strip_prefix(start.trim_end_matches('/'))
                                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
                        })
                }
            };
            // Another router, or a whole application, has no say over this route.
            for node in earlier.arguments.iter().filter(|node| {
                applies
                    && node.as_text().is_none()
                    && earlier.pattern.is_none() | matches!(node.op, Op::Function(_) | Op::Name(_))
            }) {
                let middleware = self.within(module, |machine| machine.eval(node));
                let code = self.run.graph[self.run.graph.core(middleware)].site.map_or("", Site::text);
                // What `use` is given does not see the parameters of a later route.
                match is_beside(unit, earlier, route) && (parameter.is_some() || !code.contains("params")) {
                    true => self.pass(middleware, parameter, handler, call),
                    false => self.may_pass(middleware, handler, call),
                }
            }
        }
        for &middleware in own.iter().filter(|&&each| self.run.graph.text(each).is_none()).collect::<Vec<_>>()
        {
            self.pass(middleware, None, handler, call);
        }
    }

    /// Goes on from where the middleware calls `next`. `parameter` is the one that it is registered for.
    fn pass(&mut self, middleware: Id, parameter: Option<&Name>, handler: &Closure<'a>, call: &Call<'a>) {
        let (site, Some(request)) = (call.site, call.at(0)) else { return };
        let closure = match (
            self.run.graph[self.run.graph.core(middleware)].kind.clone(),
            self.as_object(middleware),
        ) {
            (Kind::Function(closure), _)
                if (2..4).contains(&closure.function.parameters.len()) || parameter.is_some() =>
            {
                closure
            }
            (Kind::Function(closure), _)
                if !closure.function.parameters.is_empty()
                    && closure.function.parameters.iter().all(|it| it.gathers == crate::ir::Gathers::One) =>
            {
                return;
            }
            (_, Some((_, list))) if list.form == Form::List => {
                return list
                    .items
                    .iter()
                    .take(MOST_MIDDLEWARE)
                    .filter(|&&it| it < middleware)
                    .for_each(|&each| self.pass(each, None, handler, call));
            }
            (_, Some((_, options))) => return self.pass_options(&options, request, handler, site),
            _ => return self.filtered_request |= self.may_validate(middleware, handler),
        };
        if self.entered(&closure.unit.path).is_none() {
            self.run.may_rearrange.push(closure.unit.path.as_str().into());
            return self.filtered_request |= self.may_validate(middleware, handler);
        }
        self.allocate(Object::default(), site);
        self.routing.next = Some((self.object_count, Vec::new()));
        let next = self.run.graph.add(Kind::Resolver(self.object_count), Some(site));
        let is_koa = self.run.graph[request].path.as_ref().is_some_and(|path| &*path.segment == "Context");
        let reply = call.at(1).unwrap_or_else(|| self.run.graph.unknown("the reply", Vec::new(), site));
        let mut arguments = if is_koa { vec![request, next] } else { vec![request, reply, next] };
        if let Some(name) = parameter {
            let parameters = self.member(request, &Literal::Text("params".into()), site);
            arguments.push(self.member(parameters, &Literal::Text(name.clone()), site));
        }
        let (before, catchers) = (self.snapshot(), take(&mut self.catchers));
        self.invoke(
            &closure,
            &Call::with(Site { unit: closure.unit, span: closure.function.span }, arguments),
        );
        self.catchers = catchers;
        let passed = self.routing.next.take().map(|next| next.1).unwrap_or_default();
        if passed.is_empty() && !self.run.out_of_steps {
            self.state = before;
            self.filtered_request |= self.may_validate(middleware, handler);
        } else {
            self.state = State::default();
            self.merge(passed.into_iter().map(|state| (state, UNSET)));
        }
    }

    fn may_pass(&mut self, middleware: Id, handler: &Closure<'a>, call: &Call<'a>) {
        let skipped = self.snapshot();
        self.pass(middleware, None, handler, call);
        self.merge([(skipped, UNSET)]);
        self.filtered_request |= self.may_validate(middleware, handler);
    }

    /// Fastify's options: a schema for each part of the request, and hooks.
    fn pass_options(&mut self, options: &Object, request: Id, handler: &Closure<'a>, site: Site<'a>) {
        for (key, value) in &options.fields {
            let Some((_, schemas)) =
                self.as_object(*value).filter(|_| *key == Literal::Text("schema".into()))
            else {
                self.filtered_request |=
                    *key == Literal::Text("schema".into()) || self.may_validate(*value, handler);
                continue;
            };
            for (part, schema) in &schemas.fields {
                let part = match part {
                    Literal::Text(name) if &**name == "querystring" => Literal::Text("query".into()),
                    Literal::Text(name) if matches!(&**name, "query" | "params" | "body" | "headers") => {
                        part.clone()
                    }
                    _ => continue,
                };
                let (schema, given) = (self.json_schema(*schema, 0), self.member(request, &part, site));
                let (key, checked) =
                    (self.run.graph.literal(part, site), self.validated(&schema, given, site));
                self.store(request, key, checked, site);
            }
        }
    }

    /// Notes that the request may go on from here, if `value` is the `next` of the middleware that is running.
    pub(super) fn may_go_on(&mut self, value: Id) {
        if matches!(self.run.graph[self.run.graph.core(value)].kind, Kind::Resolver(id) if self.routing.is_next(id))
        {
            let state = self.snapshot();
            self.routing.next.iter_mut().for_each(|next| next.1.push(state.clone()));
        }
    }

    pub(super) fn is_error(&self, value: Id) -> bool {
        let value = &self.run.graph[self.run.graph.core(value)];
        let maker = value.site.and_then(|made| made.text().split_once('(')).map_or("", |call| call.0);
        matches!(value.kind, Kind::Object { .. })
            || ["new ", "createError", "createHttpError", "Boom.", "boom."]
                .iter()
                .any(|start| maker.starts_with(start))
    }
}

/// Whether `earlier` is a statement of its own, under no condition that `route` is not under.
fn is_beside(unit: &Unit, earlier: &Route, route: &Route) -> bool {
    let lead = |it: &Route| unit.source.before(it.span).rsplit('\n').next().unwrap_or_default();
    lead(earlier).trim().is_empty() && lead(earlier).len() <= lead(route).len()
}

/// Whether `handler` stands in a call of `route` that has a schema or a hook before it.
fn is_in_checked_route(handler: Site<'_>) -> bool {
    let text = &handler.unit.source.text;
    let Some(start) = text[..handler.span.start as usize].rfind(".route(") else { return false };
    let after = text[handler.span.end as usize..].split(".route(").next().unwrap_or_default();
    [&text[start..handler.span.start as usize], after].iter().any(|options| {
        ["schema", "preValidation", "preHandler", "validate:"].iter().any(|key| options.contains(key))
    })
}
