//! Channels by name, and element types by name.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{fmt, mem};

use parking_lot::RwLock;

use super::channel_set::ChannelSet;
use super::table;
use crate::{ChannelError, ChannelHolder, ElementType, Receiver, Sender};

/// A thread-safe table of named channels, whose element types are named too. Clones share it.
///
/// It keeps a [`ChannelHolder`] for each, so as in Go a channel ends only when someone closes it.
/// It displays as a table of each channel's type, fill, counts and waiting parties.
///
/// ```
/// use anychan::exec::Registry;
///
/// struct Tensor(Vec<f32>);
///
/// let registry = Registry::new();
/// registry.register::<Tensor>("tensor")?;
/// for (name, type_name, capacity) in [("batches", "tensor", Some(4)), ("log", "String", None)] {
///     registry.create(name, type_name, capacity)?;
/// }
/// registry.sender::<Tensor>("batches")?.send(Tensor(vec![1.0])).unwrap();
/// assert_eq!(
///     registry.to_string(),
///     "\
/// channel  type    state  fill         sent  received  discarded  waiting to send  waiting to receive
/// batches  tensor  open   1/4          1     0         0          0                0
/// log      String  open   0/unbounded  0     0         0          0                0",
/// );
/// # Ok::<(), anychan::exec::RegistryError>(())
/// ```
#[derive(Clone)]
pub struct Registry {
    /// No channel is closed, aborted or dropped under this lock: that runs the user's code.
    inner: Arc<RwLock<Inner>>,
}

struct Inner {
    types: BTreeMap<String, ElementType>,
    channels: BTreeMap<String, Entry>,
    /// The groups that run over this registry now.
    groups: Vec<Arc<ChannelSet>>,
}

#[derive(Clone)]
struct Entry {
    holder: ChannelHolder,
    element_type: ElementType,
    type_name: String,
}

macro_rules! named_types {
    ($($type:ty),*) => { [$((stringify!($type).to_owned(), ElementType::of::<$type>())),*] };
}

impl Registry {
    /// A registry with no channels. It knows `bool`, `char`, `String`, `()` and every integer and
    /// float type by its name in Rust.
    // Inlined so that only programs that use a registry compile channels of all these types.
    #[inline]
    pub fn new() -> Self {
        #[rustfmt::skip]
        let types = named_types![
            (), bool, char, String, f32, f64,
            i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
        ];
        let inner = Inner {
            types: types.into(),
            channels: BTreeMap::new(),
            groups: Vec::new(),
        };
        Self {
            inner: Arc::new(RwLock::new(inner)),
        }
    }

    /// Lets [`create`](Self::create) make channels of `T` under `type_name`. A type may have several
    /// names.
    ///
    /// # Errors
    ///
    /// [`RegistryError::DuplicateType`] if the name is taken.
    pub fn register<T: Send + 'static>(&self, type_name: &str) -> Result<(), RegistryError> {
        let types = &mut self.inner.write().types;
        if types.contains_key(type_name) {
            return Err(RegistryError::DuplicateType {
                name: type_name.to_owned(),
                known: keys(types),
            });
        }
        types.insert(type_name.to_owned(), ElementType::of::<T>());
        Ok(())
    }

    /// The type registered as `type_name`.
    ///
    /// # Errors
    ///
    /// [`RegistryError::UnknownType`].
    pub fn element_type(&self, type_name: &str) -> Result<ElementType, RegistryError> {
        let types = &self.inner.read().types;
        (types.get(type_name).copied()).ok_or_else(|| RegistryError::UnknownType {
            name: type_name.to_owned(),
            known: keys(types),
        })
    }

    /// Creates a channel and returns it. A `capacity` of 0 is unbuffered, and `None` is unbounded.
    ///
    /// # Errors
    ///
    /// [`RegistryError::UnknownType`] or [`RegistryError::DuplicateChannel`].
    pub fn create(
        &self,
        name: &str,
        type_name: &str,
        capacity: impl Into<Option<usize>>,
    ) -> Result<ChannelHolder, RegistryError> {
        let element_type = self.element_type(type_name)?;
        let entry = Entry {
            holder: open(element_type, capacity.into()),
            element_type,
            type_name: type_name.to_owned(),
        };
        self.add(name, &entry)?;
        Ok(entry.holder)
    }

    /// Enters a channel that was made elsewhere. Its type need not be registered.
    ///
    /// A reset replaces it like any other, which cuts it off from a timer or a bridge that feeds
    /// it. Insert such a channel after the reset, or [watch](super::Scope::watch) it instead.
    ///
    /// # Errors
    ///
    /// [`RegistryError::Uninitialized`] or [`RegistryError::DuplicateChannel`].
    pub fn insert(&self, name: &str, holder: &ChannelHolder) -> Result<(), RegistryError> {
        let element_type = holder
            .element_type()
            .ok_or_else(|| RegistryError::Uninitialized {
                name: name.to_owned(),
            })?;
        let registered = (self.inner.read().types.iter())
            .find_map(|(type_name, known)| (*known == element_type).then(|| type_name.clone()));
        let entry = Entry {
            holder: holder.clone(),
            element_type,
            type_name: registered.unwrap_or_else(|| element_type.to_string()),
        };
        self.add(name, &entry)
    }

    /// The channel called `name`. Look it up once, not for each message.
    ///
    /// # Errors
    ///
    /// [`RegistryError::UnknownChannel`].
    pub fn get(&self, name: &str) -> Result<ChannelHolder, RegistryError> {
        let inner = self.inner.read();
        let entry = inner
            .channels
            .get(name)
            .ok_or_else(|| inner.unknown(name))?;
        Ok(entry.holder.clone())
    }

    /// A typed sender of the channel called `name`.
    ///
    /// # Errors
    ///
    /// [`RegistryError::UnknownChannel`] or [`RegistryError::TypeMismatch`].
    pub fn sender<T: Send + 'static>(&self, name: &str) -> Result<Sender<T>, RegistryError> {
        self.get(name)?.sender().map_err(mismatch(name))
    }

    /// A typed receiver of the channel called `name`.
    ///
    /// # Errors
    ///
    /// [`RegistryError::UnknownChannel`] or [`RegistryError::TypeMismatch`].
    pub fn receiver<T: Send + 'static>(&self, name: &str) -> Result<Receiver<T>, RegistryError> {
        self.get(name)?.receiver().map_err(mismatch(name))
    }

    /// The names of the channels, sorted.
    pub fn names(&self) -> Vec<String> {
        keys(&self.inner.read().channels)
    }

    /// Replaces a channel with an empty, open one of the same type and capacity, and returns that.
    ///
    /// The old channel is closed. Handles to it drain it and do not follow, so no value of one epoch
    /// shows up in the next.
    ///
    /// # Errors
    ///
    /// [`RegistryError::UnknownChannel`].
    pub fn reset(&self, name: &str) -> Result<ChannelHolder, RegistryError> {
        let mut inner = self.inner.write();
        let Some(entry) = inner.channels.get_mut(name) else {
            return Err(inner.unknown(name));
        };
        let new = open(entry.element_type, entry.holder.capacity());
        let old = mem::replace(&mut entry.holder, new.clone());
        let groups = inner.groups.clone();
        drop(inner);
        announce(&groups, name, &new);
        old.close();
        Ok(new)
    }

    /// [Resets](Self::reset) every channel, for a new epoch.
    pub fn reset_all(&self) {
        for name in self.names() {
            // A channel that was removed meanwhile needs no reset.
            let _ = self.reset(&name);
        }
    }

    /// Takes a channel out of the registry, as it is. A group that is running keeps it as one of
    /// its own until it returns.
    ///
    /// # Errors
    ///
    /// [`RegistryError::UnknownChannel`].
    pub fn remove(&self, name: &str) -> Result<ChannelHolder, RegistryError> {
        let mut inner = self.inner.write();
        let entry = inner
            .channels
            .remove(name)
            .ok_or_else(|| inner.unknown(name))?;
        Ok(entry.holder)
    }

    /// Closes every channel. Buffered values stay readable.
    pub fn close_all(&self) {
        for entry in self.snapshot().values() {
            entry.holder.close();
        }
    }

    /// Keeps `group` supplied with every channel, present and future, until the guard is dropped.
    pub(super) fn subscribe<'a>(&'a self, group: &'a Arc<ChannelSet>) -> Subscription<'a> {
        self.inner.write().groups.push(group.clone());
        for (name, entry) in self.snapshot() {
            group.add_named(&name, &entry.holder);
        }
        Subscription {
            registry: self,
            group,
        }
    }

    fn add(&self, name: &str, entry: &Entry) -> Result<(), RegistryError> {
        let mut inner = self.inner.write();
        if inner.channels.contains_key(name) {
            return Err(RegistryError::DuplicateChannel {
                name: name.to_owned(),
                known: keys(&inner.channels),
            });
        }
        inner.channels.insert(name.to_owned(), entry.clone());
        let groups = inner.groups.clone();
        drop(inner);
        announce(&groups, name, &entry.holder);
        Ok(())
    }

    fn snapshot(&self) -> BTreeMap<String, Entry> {
        self.inner.read().channels.clone()
    }
}

impl Inner {
    fn unknown(&self, name: &str) -> RegistryError {
        RegistryError::UnknownChannel {
            name: name.to_owned(),
            known: keys(&self.channels),
        }
    }
}

fn open(element_type: ElementType, capacity: Option<usize>) -> ChannelHolder {
    capacity.map_or_else(|| element_type.unbounded(), |n| element_type.bounded(n))
}

fn announce(groups: &[Arc<ChannelSet>], name: &str, channel: &ChannelHolder) {
    for group in groups {
        group.add_named(name, channel);
    }
}

fn keys<V>(map: &BTreeMap<String, V>) -> Vec<String> {
    map.keys().cloned().collect()
}

fn mismatch(name: &str) -> impl FnOnce(ChannelError) -> RegistryError {
    move |error| RegistryError::TypeMismatch {
        name: name.to_owned(),
        error,
    }
}

impl Default for Registry {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Display for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let channels = self.snapshot();
        let rows = (channels.iter())
            .map(|(name, entry)| table::row(name, &entry.type_name, &entry.holder));
        table::write(f, rows)
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry")
            .field("channels", &self.names())
            .finish_non_exhaustive()
    }
}

pub(super) struct Subscription<'a> {
    registry: &'a Registry,
    group: &'a Arc<ChannelSet>,
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        (self.registry.inner.write().groups).retain(|group| !Arc::ptr_eq(group, self.group));
        self.group.release();
    }
}

/// Why a [`Registry`] refused a call. An unknown or duplicate name comes with the names that exist.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RegistryError {
    /// No channel has this name.
    #[error("there is no channel `{name}`; channels: {}", list(known))]
    UnknownChannel {
        /// The name asked for.
        name: String,
        /// The names of the channels, sorted.
        known: Vec<String>,
    },
    /// A channel has this name already.
    #[error("there is a channel `{name}` already; channels: {}", list(known))]
    DuplicateChannel {
        /// The name asked for.
        name: String,
        /// The names of the channels, sorted.
        known: Vec<String>,
    },
    /// No type is registered under this name.
    #[error("there is no element type `{name}`; types: {}", list(known))]
    UnknownType {
        /// The name asked for.
        name: String,
        /// The names of the types, sorted.
        known: Vec<String>,
    },
    /// A type is registered under this name already.
    #[error("there is an element type `{name}` already; types: {}", list(known))]
    DuplicateType {
        /// The name asked for.
        name: String,
        /// The names of the types, sorted.
        known: Vec<String>,
    },
    /// The channel carries another type.
    #[error("channel `{name}`: {error}")]
    TypeMismatch {
        /// The channel's name.
        name: String,
        /// The holder's error, which names both types.
        error: ChannelError,
    },
    /// The holder given to [`Registry::insert`] holds no channel.
    #[error("cannot insert an uninitialised holder as channel `{name}`")]
    Uninitialized {
        /// The name asked for.
        name: String,
    },
}

fn list(names: &[String]) -> String {
    match names {
        [] => "none".to_owned(),
        _ => format!("`{}`", names.join("`, `")),
    }
}
