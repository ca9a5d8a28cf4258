//! FastAPI's dependencies: a parameter that a function fills, and not the client.

use super::{
    Call, Machine,
    value::{Id, Kind},
};
use crate::{
    ir::{Literal, Op, Parameter, Unit},
    models::Handler,
    project::Site,
};

const DEEPEST_DEPENDENCY: usize = 3;

impl<'a> Machine<'a, '_> {
    /// How a parameter is declared, with an alias for its type written out, and the file in which that is.
    pub(super) fn declaration(&self, unit: &'a Unit, parameter: &Parameter) -> (&'a Unit, &'a str) {
        let alias = || {
            let name = &parameter.declared.as_ref()?.name;
            let (home, name) = match unit.index.top.imports.get(name) {
                Some((module, member)) => {
                    (self.program.unit(&self.program.imported(unit, module)?).ok()?, member.as_ref()?)
                }
                None => (unit, name),
            };
            home.index.top.eager.iter().find_map(|&number| match &home.statements()[number].op {
                Op::Assign { target, value, .. }
                    if target.last_name() == Some(name) && !matches!(value.op, Op::Class(_)) =>
                {
                    Some((home, home.source.at(value.span)))
                }
                _ => None,
            })
        };
        let own = unit.source.at(parameter.target.span).split_once([':', '=']).map_or("", |(_, rest)| rest);
        alias().filter(|_| !own.contains("Depends(")).unwrap_or((unit, own))
    }

    pub(super) fn dependency(
        &mut self,
        unit: &'a Unit,
        parameter: &'a Parameter,
        depth: usize,
    ) -> Option<Id> {
        let (site, (home, declaration)) =
            (Site { unit, span: parameter.target.span }, self.declaration(unit, parameter));
        let (_, given) = declaration.split_once("Depends(").or(declaration.split_once("Security("))?;
        let name = given
            .split([',', ')'])
            .next()
            .map(str::trim)
            .filter(|name| !name.is_empty() && !name.contains('('));
        let provider = name.filter(|_| depth < DEEPEST_DEPENDENCY).and_then(|name| self.dotted(home, name));
        Some(match provider.map(|provider| self.run.graph[self.run.graph.core(provider)].kind.clone()) {
            Some(Kind::Pending(file, _)) => self.run.graph.add(Kind::Pending(file, Vec::new()), Some(site)),
            Some(Kind::Function(closure)) => {
                let shape = Handler { converts: true, ..Handler::default() };
                let mut call =
                    Call::with(Site { unit: closure.unit, span: closure.function.span }, Vec::new());
                for own in &closure.function.parameters {
                    let value = self.dependency(closure.unit, own, depth + 1).unwrap_or_else(|| {
                        match own.declared.as_ref().is_some_and(|it| {
                            matches!(it.last_segment(), "Request" | "Response" | "WebSocket")
                        }) {
                            true => self.run.graph.unknown("the request", Vec::new(), site),
                            false => self.input_parameter(&shape, &closure, own),
                        }
                    });
                    call.positional.push(value);
                }
                let result = self.invoke(&closure, &call);
                let any = self.run.graph.literal(Literal::Other, site);
                if closure.function.generator { self.index(result, any, site) } else { result }
            }
            _ => self.run.graph.unknown("a dependency that was not followed", Vec::new(), site),
        })
    }
}
