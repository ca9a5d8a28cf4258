//! What a schema lets through: zod's, JSON Schema, pydantic's, Django's forms and serializers,
//! class-validator's and Bean Validation's.

use std::{rc::Rc, sync::LazyLock};

use regex::Regex;

use super::{
    Call, Machine,
    value::{Change, ClassId, Closure, Declared, Form, Id, Kind, Object},
};
use crate::{
    ir::{ClassKind, Field, Function, Literal, Name, Op, Parameter, Span},
    language::{Language, is_word_break},
    models::{Handler, Path},
    project::Site,
    strings::{Anchored, Charset, Edit, Pattern},
};

const DEEPEST_SCHEMA: usize = 6;
/// Types of which FastAPI takes any value.
const UNRESTRICTED: [&str; 14] = [
    "str",
    "bytes",
    "Any",
    "dict",
    "Dict",
    "list",
    "List",
    "UploadFile",
    "Path",
    "Request",
    "Optional",
    "Union",
    "Annotated",
    "object",
];

static WRITTEN_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?:pattern|regexp?) *= *(r?)(?:"((?:[^"\\]|\\.)*)"|'([^']*)') *[,)]|@Matches\(/(.*?)/(i?)[,)]"#,
    )
    .expect("a valid pattern")
});

#[derive(Clone)]
pub(super) enum Schema {
    /// A number, a date, a UUID or the like.
    Scalar,
    /// One of a list of constants.
    Listed,
    Text,
    /// Text of these characters, though perhaps not all such text.
    Within(Charset),
    /// With whether it keeps the keys that it does not name.
    Object(Rc<[(Name, Schema)]>, bool),
    List(Rc<Schema>),
    /// It may restrict the value in some way.
    Unknown,
    /// It may give any other value in its place.
    Transformed,
}

impl Schema {
    pub fn matching(pattern: &str, flags: &str, language: Language, anchored: Anchored) -> Self {
        let pattern = Pattern::new(pattern, flags, language.dialect(), anchored);
        let newline = Charset::of_text(if pattern.allows_final_newline() { "\n" } else { "" });
        if pattern.covers_subject() {
            Self::Within(pattern.alphabet().in_either_case().union(newline))
        } else {
            Self::Unknown
        }
    }

    /// The pattern that a declaration has in its source.
    fn written_in(declaration: &str, language: Language) -> Option<Self> {
        let found = WRITTEN_PATTERN.captures(declaration)?;
        let text = found.get(2).or(found.get(3)).or(found.get(4))?.as_str();
        let is_raw = found.get(1).is_none_or(|mark| !mark.is_empty());
        let anchored = if language == Language::Java { Anchored::Whole } else { Anchored::Nowhere };
        Some(Self::matching(
            &if is_raw { text.into() } else { text.replace("\\\\", "\\") },
            "",
            language,
            anchored,
        ))
    }
}

impl<'a> Machine<'a, '_> {
    /// What is left of `value` once it has passed.
    pub(super) fn validated(&mut self, schema: &Schema, value: Id, site: Site<'a>) -> Id {
        let restricted = "its schema or its route restricts it";
        match schema {
            Schema::Scalar => self.run.graph.derived(vec![value], Change::Scalar, site),
            Schema::Listed => self.run.graph.add(Kind::Trusted, Some(site)),
            Schema::Text => {
                let text = self.contents(value, site);
                self.run.graph.named(
                    Kind::Derived(vec![text], Change::Converted),
                    site,
                    Path::global("String", None),
                )
            }
            Schema::Within(characters) => {
                let text = self.doubted(value, restricted, site);
                self.run.graph.edited(text, Edit::Refuse(characters.complement()), "its pattern", site)
            }
            Schema::Object(fields, keeps_others) => {
                let mut object = Object::of(Form::Map);
                for (name, inner) in fields.iter() {
                    let given = self.member(value, &Literal::Text(name.clone()), site);
                    object.set(Literal::Text(name.clone()), self.validated(inner, given, site));
                }
                object.inherits = keeps_others.then(|| self.doubted(value, restricted, site));
                self.allocate(object, site)
            }
            Schema::List(inner) => {
                let item = self.any_item(value, site);
                let item = self.validated(inner, item, site);
                self.allocate(Object::many(item), site)
            }
            Schema::Unknown => self.doubted(value, restricted, site),
            Schema::Transformed => {
                let given = self.contents(value, site);
                self.run.graph.unknown("what a schema makes of it", vec![given], site)
            }
        }
    }

    fn schema_in(&self, value: Id) -> Schema {
        self.schemas.get(&self.run.graph[value].identity).cloned().unwrap_or(Schema::Transformed)
    }

    /// A call of zod's, which builds a schema or applies one.
    pub(super) fn schema_call(
        &mut self,
        path: &Rc<Path>,
        receiver: Option<Id>,
        call: &Call<'a>,
    ) -> Option<Id> {
        (&*path.root().segment == "zod").then_some(())?;
        let (site, first) = (call.site, call.at(0));
        let own = receiver.and_then(|receiver| self.schemas.get(&self.run.graph[receiver].identity)).cloned();
        let is_fixed = |machine: &mut Self, given| {
            let contents = machine.contents(given, site);
            machine.run.graph.is_closed(contents)
        };
        let schema = match (&*path.segment, own, first) {
            ("parse" | "parseAsync", Some(own), Some(given)) => {
                return Some(self.validated(&own, given, site));
            }
            ("safeParse" | "safeParseAsync", Some(own), Some(given)) => {
                let (data, given) = (self.validated(&own, given, site), self.contents(given, site));
                let outcome = self.run.graph.unknown("the outcome of a schema", vec![given], site);
                let fields = [("data", data), ("success", outcome), ("error", outcome)];
                let fields = fields.map(|(name, value)| (Literal::Text(name.into()), value)).into();
                return Some(self.allocate(Object { fields, ..Object::of(Form::Map) }, site));
            }
            ("number" | "boolean" | "bigint" | "date" | "int", None, _)
            | ("uuid", None | Some(Schema::Text), _) => Schema::Scalar,
            ("string", None, _) => Schema::Text,
            ("enum" | "literal", None, Some(given)) if is_fixed(self, given) => Schema::Listed,
            ("array", None, Some(item)) => Schema::List(self.schema_in(item).into()),
            ("object", None, Some(shape)) => {
                let (_, shape) = self.as_object(shape).filter(|(_, it)| it.rest.is_empty())?;
                let field = |(key, value): &(Literal, Id)| {
                    if let Literal::Text(name) = key {
                        Some((name.clone(), self.schema_in(*value)))
                    } else {
                        None
                    }
                };
                Schema::Object(shape.fields.iter().map(field).collect::<Option<_>>()?, false)
            }
            ("regex", Some(Schema::Text), Some(pattern)) => match self.pattern_text(pattern) {
                Some((text, flags)) => {
                    Schema::matching(&text, &flags.unwrap_or_default(), self.language, Anchored::Nowhere)
                }
                None => Schema::Unknown,
            },
            ("default", Some(own), Some(given)) if is_fixed(self, given) => own,
            (
                "min" | "max" | "int" | "positive" | "nonnegative" | "optional" | "nullable" | "nullish"
                | "trim" | "strict" | "describe" | "partial" | "nonempty",
                Some(own),
                _,
            ) => own,
            ("refine" | "email" | "url" | "startsWith" | "endsWith" | "length", Some(own), _) => match own {
                Schema::Text | Schema::Object(..) | Schema::List(_) => Schema::Unknown,
                narrow => narrow,
            },
            _ => Schema::Transformed,
        };
        let node = self.run.graph.named(Kind::Unknown("a schema".into(), Vec::new()), site, path.clone());
        self.schemas.insert(node, schema);
        Some(node)
    }

    pub(super) fn json_schema(&mut self, schema: Id, depth: usize) -> Schema {
        let Some((_, object)) =
            self.as_object(schema).filter(|(_, it)| it.rest.is_empty() && depth < DEEPEST_SCHEMA)
        else {
            return Schema::Unknown;
        };
        self.rely_on(schema);
        let field = |name: &str| object.field(&Literal::Text(name.into()));
        let text = |machine: &Self, name| field(name).and_then(|value| machine.run.graph.text(value));
        match (
            text(self, "type").as_deref(),
            field("properties").and_then(|it| self.as_object(it)),
            text(self, "pattern"),
        ) {
            _ if field("enum").is_some() => Schema::Listed,
            (Some("integer" | "number" | "boolean"), ..) => Schema::Scalar,
            (Some("string"), _, Some(pattern)) => {
                Schema::matching(&pattern, "", self.language, Anchored::Nowhere)
            }
            (Some("string"), ..) if text(self, "format").as_deref() == Some("uuid") => {
                Schema::Within(Charset::of_ranges("0-9a-zA-Z:-"))
            }
            (Some("string"), ..) if field("format").is_none() && field("pattern").is_none() => Schema::Text,
            (Some("object"), Some((_, properties)), _) => {
                let names = properties.fields.iter().filter_map(|(key, value)| {
                    if let Literal::Text(name) = key { Some((name.clone(), *value)) } else { None }
                });
                Schema::Object(
                    names.map(|(name, value)| (name, self.json_schema(value, depth + 1))).collect(),
                    true,
                )
            }
            _ => Schema::Unknown,
        }
    }

    /// By a Python type, as pydantic reads it.
    fn schema_of_type(&self, declaration: &str) -> Option<Schema> {
        let written = declaration.split(['=', '(']).next().unwrap_or_default();
        let plain = [
            "Optional",
            "None",
            "Annotated",
            "Union",
            "Query",
            "Path",
            "Header",
            "Field",
            "Body",
            "Form",
            "uuid",
            "datetime",
        ];
        let mut types = written.split(is_word_break).filter(|word| !word.is_empty()).peekable();
        if types.peek() == Some(&"Literal") && written.trim_end().ends_with(']') && !written.contains('|') {
            return Some(Schema::Listed);
        }
        let types = Vec::from_iter(types.filter(|word| !plain.contains(word) || *word == "datetime"));
        let is_scalar = !types.is_empty()
            && types.iter().all(|name| self.rules.lists(|library| &library.converted, name));
        if is_scalar {
            Some(Schema::Scalar)
        } else {
            Schema::written_in(declaration, self.language).filter(|_| types == ["str"])
        }
    }

    pub(super) fn schema_of_parameter(
        &mut self,
        handler: &Handler,
        closure: &Closure<'a>,
        parameter: &'a Parameter,
    ) -> Option<Schema> {
        let unit = closure.unit;
        match self.language {
            Language::JavaScript => {
                let is_parsed = ["ParseIntPipe", "ParseUUIDPipe", "ParseFloatPipe", "ParseBoolPipe"]
                    .iter()
                    .any(|pipe| parameter.annotations.iter().any(|mark| &**mark == *pipe));
                return is_parsed.then_some(Schema::Scalar);
            }
            Language::Python if handler.converts => {}
            _ => return None,
        }
        let (home, declaration) = self.declaration(unit, parameter);
        let declared = parameter.declared.as_ref()?;
        self.schema_of_type(declaration).or_else(|| {
            let of_type = self.type_value(Declared::Type(declared, unit))?;
            let is_project = matches!(
                self.run.graph[self.run.graph.core(of_type)].kind,
                Kind::Class(_) | Kind::Pending(..)
            );
            let is_alias =
                !std::ptr::eq(home, unit) || !unit.source.at(parameter.target.span).contains(declaration);
            let is_plain = UNRESTRICTED.contains(&declared.last_segment())
                || is_alias && declaration.starts_with("Annotated[str") && !declaration.contains("alid");
            (!is_plain && (!is_project || is_alias)).then_some(Schema::Unknown)
        })
    }

    /// What a framework has checked of a field, if `part` is a field of a request's body.
    pub(super) fn schema_of_field(&mut self, part: Id, class: ClassId, field: &Field) -> Option<Schema> {
        let graph = &self.run.graph;
        let Kind::Part(body) = graph[graph.core(part)].kind else { return None };
        let parameter = graph[graph.core(body)]
            .site
            .filter(|_| matches!(graph[graph.core(body)].kind, Kind::Source(_)))?;
        let (declared, unit) = (self.classes[class].class, self.classes[class].unit);
        match self.language {
            Language::Python if declared.kind == ClassKind::Record => {
                let schema = self.schema_of_type(unit.source.at(field.span).split_once(':')?.1);
                let names_it =
                    |code: &str| code.split(['"', '\'']).any(|text| text == &*field.name || text == "*");
                // A method's span may leave out its decorators.
                let start_of = |method: &Function| {
                    method.decorators.first().map_or(method.span.start, |it| it.span.start)
                };
                let is_checked = declared.methods.iter().any(|it| {
                    it.annotations.iter().any(|mark| mark.ends_with("validator"))
                        && (names_it(unit.source.at(Span { start: start_of(it), end: it.span.end }))
                            || it.annotations.iter().any(|mark| {
                                &**mark != "validator"
                                    && &**mark != "field_validator"
                                    && mark.ends_with("validator")
                            }))
                });
                if is_checked { Some(Schema::Transformed) } else { schema }
            }
            Language::JavaScript => {
                let is_converted =
                    field.annotations.iter().any(|mark| self.rules.lists(|library| &library.converted, mark));
                let is_conditional =
                    field.annotations.iter().any(|mark| matches!(&**mark, "ValidateIf" | "Transform"));
                let schema = if is_converted {
                    Some(Schema::Scalar)
                } else {
                    Schema::written_in(unit.source.at(field.span), self.language)
                };
                schema.filter(|_| {
                    !is_conditional
                        && self
                            .program
                            .first_match(
                                self.language,
                                &["ValidationPipe"],
                                r"useGlobalPipes\(\s*new ValidationPipe\(",
                            )
                            .is_some()
                })
            }
            Language::Java => {
                let function = parameter.unit.around(parameter.span).next()?;
                let own = function.function.parameters.iter().find(|it| it.target.span == parameter.span)?;
                // With a `BindingResult`, the handler runs whatever the outcome is.
                let is_enforced = own.annotations.iter().any(|mark| matches!(&**mark, "Valid" | "Validated"))
                    && !function.function.parameters.iter().any(|it| {
                        it.declared
                            .as_ref()
                            .is_some_and(|it| matches!(it.last_segment(), "BindingResult" | "Errors"))
                    });
                let before = unit.source.at(Span { start: declared.span.start, end: field.span.start });
                let marks = before.rsplit(";\n").next()?.rsplit_once("@Pattern(")?.1;
                Schema::written_in(marks, self.language).filter(|_| {
                    is_enforced
                        && !marks.contains("groups")
                        && !marks.contains("flags")
                        && marks.matches("String ").count() <= 1
                })
            }
            _ => None,
        }
    }

    /// A Django form or a serializer that is made of a request's data, with what it gives once that is clean.
    pub(super) fn validating_form(&mut self, class: ClassId, call: &Call<'a>) -> Option<Id> {
        let (site, declared, unit) = (call.site, self.classes[class].class, self.classes[class].unit);
        let is_form = matches!(&declared.bases[..], [base] if base.last_name().is_some_and(|name| matches!(&**name, "Form" | "Serializer")));
        let given =
            call.keyword("data").or(call.at(0)).filter(|_| is_form && self.language == Language::Python)?;
        let kind @ Kind::Source(_) = self.run.graph[self.run.graph.core(given)].kind.clone() else {
            return None;
        };
        // A copy, so that `is_valid()` casts no doubt on it.
        let given = self.run.graph.add(kind, self.run.graph[self.run.graph.core(given)].site);
        let mut fields = Vec::new();
        for field in &declared.fields {
            let Some(Op::Call { callee, .. }) = field.value.as_ref().map(|value| &value.op) else { continue };
            let is_hook = |name: &Name| {
                ["clean", "validate"].iter().any(|hook| {
                    name.strip_prefix(hook).is_some_and(|rest| rest.is_empty() || rest[1..] == *field.name)
                })
            };
            let written = unit.source.at(field.span);
            fields.push((
                field.name.clone(),
                match callee.last_name().map_or("", |name| name) {
                    _ if declared.methods.iter().any(|method| method.name.as_ref().is_some_and(is_hook)) => {
                        Schema::Transformed
                    }
                    "IntegerField" | "FloatField" | "DecimalField" | "BooleanField" | "UUIDField"
                    | "DateField" | "DateTimeField" => Schema::Scalar,
                    "SlugField" if !written.contains("unicode") => {
                        Schema::Within(Charset::of_ranges("a-zA-Z0-9_-"))
                    }
                    "ChoiceField" => Schema::Listed,
                    "CharField" if !written.contains("validators") => Schema::Text,
                    _ => Schema::Unknown,
                },
            ));
        }
        let clean = self.validated(&Schema::Object(fields.into(), false), given, site);
        let rest = self.contents(call.keyword("data").or(call.at(0))?, site);
        let rest = self.run.graph.unknown("a form", vec![rest], site);
        let fields =
            ["cleaned_data", "validated_data"].map(|name| (Literal::Text(name.into()), clean)).into();
        Some(
            self.allocate(Object { fields, inherits: Some(rest), ..Object::of(Form::Instance(class)) }, site),
        )
    }
}
