//! What an ORM's model says of the columns of its table.

use std::{collections::BTreeMap, sync::Arc};

use super::{Address, Program, Site};
use crate::{
    ir::{Class, Field, Name, Node, Op, Unit},
    language::{Language, is_word_break},
};

/// Django converts these itself, whatever the database is.
const DJANGO_SCALARS: &str =
    "AutoField IntegerField FloatField DecimalField BooleanField UUIDField DateField TimeField DurationField";
/// SQLite keeps text in a column of any of these types, unless it is an integer key.
const NUMBERS: &str =
    "integer bigint smallint biginteger smallinteger int float double real decimal numeric number";
const CONVERTED: &str = "boolean bool datetime date";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Column {
    /// It is read as a number, a date or the like, whatever was written.
    Scalar,
    /// A key that is generated, unless whoever makes the row gives one.
    Generated,
    Text,
    /// Rows of the model with this name.
    Link(Name),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Table {
    pub name: Name,
    /// The file that declares it.
    pub file: Name,
    pub columns: BTreeMap<Name, Column>,
}

impl Table {
    pub fn column(&self, name: &str) -> Column {
        self.columns.get(name).cloned().unwrap_or(Column::Text)
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_word_break).filter(|word| !word.is_empty())
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// The first call in `unit` that is `wanted`, in a function or outside.
fn find_call(unit: &Unit, wanted: impl Fn(&Node, &Node) -> bool) -> Option<&[Node]> {
    let bodies = unit.index.functions.iter().filter_map(|outline| outline.function.body.as_ref());
    let mut pending = Vec::from_iter(bodies.chain([&unit.body]));
    while let Some(node) = pending.pop() {
        match &node.op {
            Op::Call { callee, arguments, .. } if wanted(node, callee) => return Some(arguments),
            _ => pending.extend(node.children()),
        }
    }
    None
}

impl<'a> Program<'a> {
    /// By the words of its declaration, of which `kind` names its type.
    fn column_of(&self, kind: &str, declaration: &str, language: Language) -> Column {
        let has = |wanted: &str| words(declaration).any(|word| is_listed(wanted, word));
        let is_key = has("primaryKey primary_key");
        let may_be_sqlite =
            || ["sqlite", "sqlite3"].iter().any(|word| !self.mentions(language, &[word], None).is_empty());
        match () {
            () if has("get") => Column::Text,
            () if is_key && has("UUIDV4 UUIDV1 uuid4") => Column::Generated,
            () if is_listed(CONVERTED, kind) && language == Language::Python => Column::Scalar,
            () if is_listed(NUMBERS, kind) && is_key => Column::Scalar,
            () if (is_listed(NUMBERS, kind) || is_listed(CONVERTED, kind) || is_listed("uuid", kind))
                && !may_be_sqlite() =>
            {
                Column::Scalar
            }
            () => Column::Text,
        }
    }

    /// The table of a class, if it is a model of Django, SQLAlchemy, Sequelize, TypeORM, JPA or GORM.
    pub fn table(&self, unit: &'a Unit, class: &'a Class) -> Option<Arc<Table>> {
        let is_marked = |field: &Field| field.annotations.iter().any(|mark| mark.ends_with("Column"));
        let may_be_one = match unit.language {
            Language::Java => class.annotations.iter().any(|mark| &**mark == "Entity"),
            Language::Go => true,
            _ => !class.bases.is_empty() || class.fields.iter().any(is_marked),
        };
        may_be_one.then_some(())?;
        let found = self.remembered(("table", Address::from(Site { unit, span: class.span })), |program| {
            let is_init = |call: &Node, callee: &Node| {
                callee.last_name().is_some_and(|name| &**name == "init")
                    && (class.span.contains(call.span) || callee.first_name() == Some(&class.name))
            };
            let is_sequelize = unit.language == Language::JavaScript
                && class.bases.iter().any(|base| base.last_name().is_some_and(|it| &**it == "Model"));
            let columns = match is_sequelize {
                true => program.attributes(unit, find_call(unit, is_init)?.first()?)?,
                false => program.fields(unit, class)?,
            };
            Some(Arc::new(Table { name: class.name.clone(), file: unit.path.as_str().into(), columns }))
        });
        Option::clone(&found)
    }

    /// The table that a call of Sequelize's `define` makes.
    pub fn defined_table(&self, site: Site<'a>) -> Option<Arc<Table>> {
        let found = self.remembered(("table", Address::from(site)), |program| {
            let [name, attributes, ..] = find_call(site.unit, |call, _| call.span == site.span)? else {
                return None;
            };
            let columns = program.attributes(site.unit, attributes)?;
            Some(Arc::new(Table {
                name: name.as_text()?.clone(),
                file: site.unit.path.as_str().into(),
                columns,
            }))
        });
        Option::clone(&found)
    }

    /// The class, or else the call of `define`, that Sequelize knows by this name.
    pub fn model_named(&self, name: &str) -> Option<Address> {
        let found = self.remembered(("model", name.to_owned()), |program| {
            let pattern = format!(r#"(modelName: *|\.define\(\s*)["']{}["']"#, regex::escape(name));
            let unit = program.unit(&program.first_match(Language::JavaScript, &[name], &pattern)?).ok()?;
            let at = regex::Regex::new(&pattern).ok()?.find(&unit.source.text)?.end() as u32;
            let calls = unit.index.references.iter().filter(|it| &*it.0 == "define").map(|it| it.1);
            let mut spans = calls.chain(unit.index.classes.iter().map(|class| class.span));
            let span = spans.find(|span| span.start < at && at < span.end).or(unit
                .index
                .classes
                .first()
                .map(|it| it.span))?;
            Some(Address::from(Site { unit, span }))
        });
        Option::clone(&found)
    }

    fn attributes(&self, unit: &Unit, attributes: &Node) -> Option<BTreeMap<Name, Column>> {
        let Op::Map(entries) = &attributes.op else { return None };
        let mut columns = BTreeMap::new();
        for entry in entries {
            let Op::Pair(name, value) = &entry.op else { return None };
            let declaration = unit.source.at(value.span);
            let kind = words(declaration).find(|word| !word.contains(char::is_lowercase)).unwrap_or_default();
            columns.insert(name.as_text()?.clone(), self.column_of(kind, declaration, unit.language));
        }
        if !unit.source.at(attributes.span).contains("primaryKey") {
            columns.entry("id".into()).or_insert(Column::Scalar);
        }
        Some(columns)
    }

    fn fields(&self, unit: &Unit, class: &Class) -> Option<BTreeMap<Name, Column>> {
        let (mut columns, mut is_django) = (BTreeMap::<Name, _>::new(), false);
        for field in &class.fields {
            let declaration = unit.source.at(field.span);
            let marked = |wanted: &str| field.annotations.iter().any(|mark| is_listed(wanted, mark));
            let (made_by, arguments) = match field.value.as_ref().map(|value| &value.op) {
                Some(Op::Call { callee, arguments, .. }) => {
                    (callee.last_name().map_or("", |name| name), &arguments[..])
                }
                _ => ("", &[][..]),
            };
            let linked =
                || arguments.first().and_then(|first| first.as_text().or(first.last_name())).cloned();
            let column = match (unit.language, made_by) {
                (Language::Python, "Column" | "mapped_column") => {
                    let given =
                        arguments.iter().find_map(Node::last_name).filter(|name| &***name != "ForeignKey");
                    let annotated = words(declaration).skip_while(|word| *word != "Mapped").nth(1);
                    self.column_of(
                        given.map(|name| &**name).or(annotated).unwrap_or_default(),
                        declaration,
                        unit.language,
                    )
                }
                (Language::Python, "relationship") => linked().map_or(Column::Text, Column::Link),
                (Language::Python, _) if declaration.contains("models.") && !made_by.is_empty() => {
                    is_django = true;
                    match made_by {
                        "ForeignKey" | "OneToOneField" | "ManyToManyField" => {
                            linked().map_or(Column::Text, Column::Link)
                        }
                        _ if DJANGO_SCALARS.split(' ').any(|scalar| made_by.ends_with(scalar)) => {
                            Column::Scalar
                        }
                        _ => Column::Text,
                    }
                }
                (Language::JavaScript, _) if marked("PrimaryGeneratedColumn") => Column::Generated,
                (Language::JavaScript, _)
                    if marked("Column PrimaryColumn CreateDateColumn UpdateDateColumn") =>
                {
                    let has_options =
                        ["transformer", "char", "text"].iter().any(|word| declaration.contains(word));
                    let kind = field.declared.as_ref().filter(|_| !has_options).map_or("", |it| &it.name);
                    self.column_of(kind, "", unit.language)
                }
                // Their numbers are numbers by the language's own types.
                (Language::Java, _) if marked("GeneratedValue UuidGenerator") => Column::Generated,
                (Language::Java | Language::Go, _) => Column::Text,
                _ => continue,
            };
            columns.insert(field.name.clone(), column);
        }
        let is_plain = class.bases.iter().all(|base| base.last_name().is_some_and(|name| &**name == "Model"));
        if is_django && is_plain && !unit.source.at(class.span).contains("primary_key") {
            columns.extend(["id", "pk"].map(|key| (key.into(), Column::Scalar)));
        }
        (!columns.is_empty()).then_some(columns)
    }

    /// The model that Prisma's client has under this name.
    pub fn prisma_table(&self, name: &str) -> Option<Arc<Table>> {
        let found = self.remembered(("prisma", name.to_lowercase()), |program| {
            let [file] = &program.named("schema.prisma")[..] else { return None };
            let schema = program.text(file)?;
            let is_it = |line: &&str| matches!(words(line).take(2).collect::<Vec<_>>()[..], ["model", own] if own.eq_ignore_ascii_case(name));
            let mut lines = schema.lines().skip_while(|line| !is_it(line));
            let name = words(lines.next()?).nth(1)?.into();
            let column = |line: &str| {
                let [name, kind] = words(line).take(2).collect::<Vec<_>>()[..] else { return None };
                let is_generated = ["uuid(", "cuid(", "ulid(", "nanoid("].iter().any(|call| line.contains(call));
                let column = match kind {
                    "Int" | "BigInt" | "Float" | "Decimal" | "Boolean" | "DateTime" => Column::Scalar,
                    _ if is_generated && line.contains("@id") => Column::Generated,
                    _ if schema.contains(&format!("model {kind} ")) => Column::Link(kind.into()),
                    _ => Column::Text,
                };
                Some((name.into(), column))
            };
            let columns = lines.take_while(|line| line.trim() != "}").filter_map(column).collect();
            Some(Arc::new(Table { name, file: file.as_str().into(), columns }))
        });
        Option::clone(&found)
    }
}
