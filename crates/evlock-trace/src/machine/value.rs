//! The graph of values that a run builds. Each node says where its data came from.

use std::rc::Rc;

use crate::{
    ir::{Function, Literal, Name, Type, Unit},
    models::{Giver, Guard, Path, Sanitiser, Words},
    project::Site,
    strings::{Charset, Edit, Predicate},
};

/// A node of the graph. A later node has a higher number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(pub u32);

/// What unreachable code gives, and a variable that was never set.
pub(crate) const UNSET: Id = Id(0);

/// The doubt on what was stored in a field: it is in the whole, and not in any other field.
pub(crate) const IN_A_FIELD: &str = "it is in one field of what is used";

pub(crate) type ObjectId = usize;
pub(crate) type ClassId = usize;
pub(crate) type ScopeId = usize;
pub(crate) type Slot = usize;

#[derive(Clone)]
pub(crate) struct Value<'a> {
    pub kind: Kind<'a>,
    pub site: Option<Site<'a>>,
    /// The same for nodes that are certainly the same value, so that a guard on one covers all.
    pub identity: Id,
    pub constant: Option<Literal>,
    /// Its name for the models.
    pub path: Option<Rc<Path>>,
    pub declared: Option<Declared<'a>>,
    /// Whether it may be an object, function, class or module of the program.
    pub structural: bool,
    /// Whether the top level of a file made it, before any request could come.
    pub at_start_up: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Declared<'a> {
    Type(&'a Type, &'a Unit),
    /// An instance of this class or of one derived from it.
    Class(ClassId),
    Exactly(ClassId),
}

#[derive(Clone)]
pub(crate) enum Kind<'a> {
    Unset,
    Literal,
    /// Set by whoever installs the program.
    Trusted,
    Source(Rc<Origin>),
    /// The operator's, or a name in a folder; with the name of the variable or the setting.
    Setting(Giver, Option<Name>),
    /// What the callers of the outermost function give it.
    Parameter,
    /// A name from outside the repository.
    Library,
    /// A module's specifier, and the file that imports it.
    Import(Name, &'a Unit),
    /// What something that is not modelled gives, and what went into it.
    Unknown(Name, Vec<Id>),
    /// What code in a file that the trace has not entered gives.
    Pending(Unread, Vec<Id>),
    /// A Go struct is copied when it is assigned, unless it is reached by a pointer.
    Object {
        id: ObjectId,
        copied: bool,
    },
    Function(Rc<Closure<'a>>),
    Class(ClassId),
    Pointer(Slot),
    /// The function that fulfils a promise, whose results gather in an object.
    Resolver(ObjectId),
    /// The same value, one hop later.
    Step(Id, Hop),
    /// The same value, where these facts hold.
    Under(Id, Rc<[Fact<'a>]>),
    /// The same value, known to be true or false.
    Assumed(Id, bool),
    /// The same value, kept under a name that other code could change between requests.
    Shared(Id, Rc<Kept<'a>>),
    Choice(Vec<Id>),
    /// A choice that grows as the turns of a loop are seen, and so is never a constant.
    Looping(Vec<Id>),
    /// A field or an item.
    Part(Id),
    Derived(Vec<Id>, Change<'a>),
    Test(Vec<Id>, Rc<Question<'a>>),
}

impl Kind<'_> {
    /// Input that is untrusted for every class.
    pub fn source(name: &str, structured: bool, condition: String) -> Self {
        Self::given_by(Giver::Client, name, structured, condition)
    }

    pub fn given_by(giver: Giver, name: &str, structured: bool, condition: String) -> Self {
        Self::Source(Rc::new(Origin {
            giver,
            name: name.into(),
            structured,
            weak_for: Words::default(),
            own_items: 0,
            lacks: Charset::NONE,
            condition,
        }))
    }

    /// The node that this one only wraps.
    pub fn wrapped(&self) -> Option<Id> {
        match self {
            Self::Step(inner, _)
            | Self::Under(inner, _)
            | Self::Assumed(inner, _)
            | Self::Shared(inner, _) => Some(*inner),
            _ => None,
        }
    }

    /// Every node that data comes from.
    pub fn inputs(&self) -> &[Id] {
        match self {
            Self::Step(one, _)
            | Self::Under(one, _)
            | Self::Assumed(one, _)
            | Self::Shared(one, _)
            | Self::Part(one) => std::slice::from_ref(one),
            Self::Unknown(_, all)
            | Self::Pending(_, all)
            | Self::Choice(all)
            | Self::Looping(all)
            | Self::Derived(all, _)
            | Self::Test(all, _) => all,
            _ => &[],
        }
    }
}

/// Code that the trace has not run: a file, and the function of it that is called, as the call names that.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Unread {
    pub file: Name,
    pub callee: Option<Name>,
}

impl From<&str> for Unread {
    fn from(file: &str) -> Self {
        Self { file: file.into(), callee: None }
    }
}

impl std::ops::Deref for Unread {
    type Target = str;

    fn deref(&self) -> &str {
        &self.file
    }
}

/// Where untrusted input enters.
#[derive(Clone)]
pub(crate) struct Origin {
    pub giver: Giver,
    pub name: Name,
    pub structured: bool,
    pub weak_for: Words,
    pub own_items: usize,
    pub lacks: Charset,
    /// What must be so for an attacker to supply it.
    pub condition: String,
}

pub(crate) struct Kept<'a> {
    pub name: Name,
    pub unit: &'a Unit,
    /// Whether it is an object, which a call that is given it may change.
    pub is_object: bool,
    /// Whether it is a function's own variable, which no other file can name.
    pub is_local: bool,
}

#[derive(Clone)]
pub(crate) enum Hop {
    Assigned(Name),
    Passed(Name),
    Returned,
    /// To a function that a library calls, perhaps later.
    CalledBack,
    /// It was read from an object under this key.
    Keyed(Id),
    /// Only its type is new.
    Silent,
}

#[derive(Clone)]
pub(crate) struct Closure<'a> {
    pub function: &'a Function,
    pub unit: &'a Unit,
    pub scope: ScopeId,
    pub this: Option<Id>,
    pub class: Option<ClassId>,
}

/// How a value was made from its inputs.
#[derive(Clone)]
pub(crate) enum Change<'a> {
    /// A collection of them.
    Gathered,
    /// An instance with them in its fields.
    Fields,
    /// The same text as another type.
    Converted,
    /// Text that holds parts of them.
    Copied,
    /// Text of one after another.
    Joined,
    /// Text of any number of them, in any order.
    Repeated,
    /// Text that is put in at a place that is not known.
    Unplaced,
    /// A part of a path or a URL, which replaces all before it if it is absolute.
    Restarting,
    /// The words of a command that no shell reads.
    Arguments,
    /// The way from the first path to the second.
    Relative,
    CommonRoot,
    Parsed,
    Decoded,
    /// A number, or something else that holds no text.
    Scalar,
    /// With the name of the function that does it.
    Edited(Rc<Edit>, Name),
    Sanitised(&'a Sanitiser, Name),
    /// It may have been made safe, for this reason.
    Doubted(&'static str),
}

/// What a condition asks.
pub(crate) enum Question<'a> {
    Plain,
    Not(Id),
    Equals(Id, Id),
    /// Whether the first is less than the second.
    Less(Id, Id),
    /// Whether any of its inputs is true.
    Any,
    /// What is known when it holds, and when it does not.
    Guard(Vec<(Id, Limit<'a>)>, Vec<(Id, Limit<'a>)>),
    /// Where this test found something, or -1, which counts as true.
    Position(Id),
    /// The text that this test matched, or null.
    Match(Id),
}

/// Something that a test has shown about a value.
#[derive(Clone)]
pub(crate) struct Fact<'a> {
    pub subject: Id,
    /// The test.
    pub by: Id,
    pub limit: Limit<'a>,
}

#[derive(Clone)]
pub(crate) enum Limit<'a> {
    /// Null, empty or zero.
    Empty,
    /// Equal to this value or to a part of it.
    Among(Id),
    /// What a test of its text gave. A list answers the same test of its items, if `of_items`.
    Passes {
        predicate: Predicate,
        of_items: bool,
    },
    /// Something made from it lacks something made of these characters.
    Lacks(Charset),
    /// Something made from it has a start that is not known here.
    Prefixed,
    /// With its `..` resolved, it starts with this path: by whole segments, or only as text.
    Below {
        folder: Id,
        by_segments: bool,
    },
    /// The same by whole segments, unless it is the folder's parent.
    BelowOrParent(Id),
    NotParent,
    /// What a branch took for granted.
    Holds(Atom, Standing),
    /// It is text, and not an object.
    Text,
    SafeFor(&'a Guard),
    /// It passed a check whose effect is not known.
    Checked,
    /// It passed a check in a file that the trace has not entered.
    Pending(Unread),
    Either(Rc<(Limit<'a>, Limit<'a>)>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Atom {
    Truthy(bool),
    Equals(Literal, bool),
    AtLeast(i64),
    AtMost(i64),
}

impl Atom {
    pub fn excludes(&self, other: &Self) -> bool {
        let one_way = |a: &Self, b: &Self| match (a, b) {
            (Self::Truthy(true), Self::Truthy(false) | Self::Equals(Literal::Null, true)) => true,
            (Self::Equals(a, true), Self::Equals(b, false)) => a == b,
            (Self::Equals(a @ Literal::Text(_), true), Self::Equals(b @ Literal::Text(_), true)) => a != b,
            (Self::Equals(Literal::Integer(a), true), Self::Equals(Literal::Integer(b), true)) => a != b,
            (Self::AtLeast(least), Self::AtMost(most) | Self::Equals(Literal::Integer(most), true)) => {
                least > most
            }
            (Self::AtMost(most), Self::Equals(Literal::Integer(number), true)) => number > most,
            _ => false,
        };
        one_way(self, other) || one_way(other, self)
    }
}

/// How far a branch's condition can be relied on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Standing {
    /// Its subject cannot change.
    Lasting,
    Passing,
    /// It rests on constants alone, and was not worked out.
    Unsettled,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Form {
    #[default]
    List,
    Map,
    Instance(ClassId),
    Channel,
}

/// What an object holds at one point of the program.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Object {
    pub form: Form,
    /// Items whose positions are known.
    pub items: Vec<Id>,
    pub fields: Vec<(Literal, Id)>,
    /// Values that may be at any position or key.
    pub rest: Vec<Id>,
    /// Keys that are not constants.
    pub keys: Vec<Id>,
    /// Whether the number or order of the items is not known.
    pub loose: bool,
    /// What gives the members that it lacks: a prototype, or the part of it that a library's class made.
    pub inherits: Option<Id>,
}

impl Object {
    pub fn list(items: Vec<Id>) -> Self {
        Self { items, ..Self::default() }
    }

    pub fn of(form: Form) -> Self {
        Self { form, ..Self::default() }
    }

    /// A list of any number of `item`.
    pub fn many(item: Id) -> Self {
        Self { rest: vec![item], loose: true, ..Self::default() }
    }

    pub fn field(&self, key: &Literal) -> Option<Id> {
        self.fields.iter().find(|(known, _)| known == key).map(|&(_, value)| value)
    }

    pub fn set(&mut self, key: Literal, value: Id) {
        match self.fields.iter_mut().find(|(known, _)| *known == key) {
            Some(field) => field.1 = value,
            None => self.fields.push((key, value)),
        }
    }

    pub fn push(&mut self, item: Id) {
        if self.loose { self.rest.push(item) } else { self.items.push(item) }
    }

    pub fn loosen(&mut self) {
        self.rest.append(&mut self.items);
        self.loose = true;
    }

    pub fn values(&self) -> Vec<Id> {
        self.items
            .iter()
            .chain(self.fields.iter().map(|(_, value)| value))
            .chain(&self.rest)
            .copied()
            .collect()
    }
}
