//! Channels by name, and element types by name.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::{fmt, mem};

use parking_lot::{RwLock, RwLockWriteGuard};

use super::channel_set::{ChannelSet, PendingAbort};
use super::{RegistryError, Stopped, table};
use crate::error::Label;
use crate::{ChannelError, ChannelHolder, ElementType, Receiver, Sender};

/// A thread-safe table of named channels. Clones share the same table.
///
/// Element types have names too, so a channel can be created from a configuration file.
///
/// The registry keeps a [`ChannelHolder`] for each channel, which counts as a sender and as a
/// receiver. So, as in Go, dropping your own handles does not end a channel: it has to be closed.
///
/// A registry displays as a table of each channel's type, fill, counts and waiters.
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
    /// It is taken before the lock of a `ChannelSet`.
    inner: Arc<RwLock<Inner>>,
}

struct Inner {
    types: BTreeMap<String, ElementType>,
    weighted: HashMap<ElementType, OpenWeighted>,
    channels: BTreeMap<String, Entry>,
    /// The groups that run over this registry now.
    groups: Vec<Arc<ChannelSet>>,
}

#[derive(Clone)]
struct Entry {
    holder: ChannelHolder,
    type_name: String,
}

/// Makes a channel of one element type, with a limit in weight.
type OpenWeighted = Arc<dyn Fn(ElementType, usize) -> Option<ChannelHolder> + Send + Sync>;

macro_rules! named_types {
    ($($type:ty),*) => { [$((stringify!($type).to_owned(), ElementType::cloneable::<$type>())),*] };
}

impl Registry {
    /// Creates a registry with no channels. `bool`, `char`, `String`, `()` and all the integer and
    /// float types are already registered, under their names in Rust.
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
            weighted: HashMap::new(),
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
        self.add_type(type_name, ElementType::of::<T>())
    }

    /// Like [`register`](Self::register), but [`AnyValue::try_clone`](crate::AnyValue::try_clone)
    /// also works on the values that are received from these channels. That lets an operator copy
    /// values without knowing their type. The built-in types are registered this way.
    pub fn register_cloneable<T: Clone + Send + 'static>(
        &self,
        type_name: &str,
    ) -> Result<(), RegistryError> {
        self.add_type(type_name, ElementType::cloneable::<T>())
    }

    /// Sets the function with which [`create_weighted`](Self::create_weighted) weighs values of
    /// `T`, whichever name `T` is registered under.
    ///
    /// Calling it again replaces the function, but only for channels that are created afterwards.
    pub fn register_weight<T: Send + 'static>(&self, weigh: fn(&T) -> usize) {
        let open = move |element_type: ElementType, limit| element_type.bounded_by(limit, weigh);
        self.inner
            .write()
            .weighted
            .insert(ElementType::of::<T>(), Arc::new(open));
    }

    fn add_type(&self, type_name: &str, element_type: ElementType) -> Result<(), RegistryError> {
        let types = &mut self.inner.write().types;
        if types.contains_key(type_name) {
            return Err(RegistryError::DuplicateType {
                name: type_name.to_owned(),
                known: keys(types),
            });
        }
        types.insert(type_name.to_owned(), element_type);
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
        let holder =
            (capacity.into()).map_or_else(|| element_type.unbounded(), |n| element_type.bounded(n));
        self.add(name, type_name, holder)
    }

    /// Creates a channel that is [bounded by](crate::bounded_by) the total weight of its values.
    ///
    /// # Errors
    ///
    /// As for [`create`](Self::create), or [`RegistryError::NoWeight`].
    ///
    /// ```
    /// let registry = anychan::exec::Registry::new();
    /// registry.register_weight(String::len);
    /// let lines = registry.create_weighted("lines", "String", 8)?;
    /// lines.send("eight by".to_owned())?;
    /// assert!(lines.is_full());
    /// # Ok::<(), anychan::exec::BoxError>(())
    /// ```
    pub fn create_weighted(
        &self,
        name: &str,
        type_name: &str,
        limit: usize,
    ) -> Result<ChannelHolder, RegistryError> {
        let element_type = self.element_type(type_name)?;
        let open = self.inner.read().weighted.get(&element_type).cloned();
        let holder = open
            .and_then(|open| open(element_type, limit))
            .ok_or_else(|| RegistryError::NoWeight {
                name: name.to_owned(),
                type_name: type_name.to_owned(),
            })?;
        self.add(name, type_name, holder)
    }

    /// Adds an existing channel under `name`. Its element type need not be registered.
    ///
    /// A [reset](Self::reset) replaces this channel like any other, and a timer or a bridge that
    /// fed the old one does not feed the new one. Insert such a channel after the reset, or
    /// [watch](super::Scope::watch) it instead.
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
        let type_name = registered.as_deref().unwrap_or(element_type.name());
        self.add(name, type_name, holder.clone()).map(drop)
    }

    /// Returns the channel called `name`. The lookup takes a lock, so keep the result instead of
    /// looking it up for each message.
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
    /// The old channel is closed. Existing handles still refer to it and can receive the values
    /// that are left in it, so nothing from one run can show up in the next. Look the channel up
    /// again to get handles of the new one.
    ///
    /// # Errors
    ///
    /// [`RegistryError::UnknownChannel`].
    pub fn reset(&self, name: &str) -> Result<ChannelHolder, RegistryError> {
        let mut inner = self.inner.write();
        let Some(entry) = inner.channels.get_mut(name) else {
            return Err(inner.unknown(name));
        };
        let new = entry
            .holder
            .control()
            .map(|old| old.reopen())
            .unwrap_or_default();
        let old = mem::replace(&mut entry.holder, new.clone());
        announce(inner, name);
        old.close();
        Ok(new)
    }

    /// [Resets](Self::reset) every channel, so that another group can run over them.
    pub fn reset_all(&self) {
        for name in self.names() {
            // A channel that was removed meanwhile needs no reset.
            let _ = self.reset(&name);
        }
    }

    /// Removes a channel from the registry and returns it, without closing it. A group that is
    /// running still treats it as one of its channels until that group returns.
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
        let in_groups = inner
            .groups
            .iter()
            .filter_map(|group| group.get(entry.holder.id()));
        in_groups.for_each(|channel| channel.unregister());
        Ok(entry.holder)
    }

    /// Closes every channel. Buffered values stay readable.
    pub fn close_all(&self) {
        for entry in self.snapshot().values() {
            entry.holder.close();
        }
    }

    /// Keeps `group` supplied with every channel, present and future.
    pub(super) fn subscribe(&self, group: &Arc<ChannelSet>) {
        let mut inner = self.inner.write();
        inner.groups.push(group.clone());
        let channels = inner.channels.iter();
        let aborts = Vec::from_iter(
            channels.filter_map(|(name, entry)| group.add(name, &entry.holder, true)),
        );
        drop(inner);
        aborts.into_iter().for_each(PendingAbort::carry_out);
    }

    pub(super) fn unsubscribe(&self, group: &Arc<ChannelSet>) {
        (self.inner.write().groups).retain(|other| !Arc::ptr_eq(other, group));
    }

    fn add(
        &self,
        name: &str,
        type_name: &str,
        holder: ChannelHolder,
    ) -> Result<ChannelHolder, RegistryError> {
        let entry = Entry {
            holder,
            type_name: type_name.to_owned(),
        };
        let mut inner = self.inner.write();
        if inner.channels.contains_key(name) {
            return Err(RegistryError::DuplicateChannel {
                name: name.to_owned(),
                known: keys(&inner.channels),
            });
        }
        inner.channels.insert(name.to_owned(), entry.clone());
        announce(inner, name);
        Ok(entry.holder)
    }

    fn snapshot(&self) -> BTreeMap<String, Entry> {
        self.inner.read().channels.clone()
    }
}

impl Entry {
    /// Lets the channel's own errors use the names that the registry knows.
    fn label(&self, name: &str) {
        let label = Label {
            channel: name.to_owned(),
            type_name: self.type_name.clone(),
        };
        self.holder
            .control()
            .inspect(|channel| channel.make_notes().set_label(label));
    }

    fn row(&self, name: &str) -> [String; 9] {
        let (channel, stats) = (&self.holder, self.holder.stats());
        let now = channel
            .control()
            .map(|it| it.snapshot())
            .unwrap_or_default();
        let state = match (channel.cause(), now.is_closed) {
            (Some(cause), _) if cause.is::<Stopped>() => "stopped",
            (Some(_), _) => "failed",
            (None, true) => "closed",
            (None, false) => "open",
        };
        [
            name.to_owned(),
            self.type_name.clone(),
            state.to_owned(),
            table::fill(now.len(), now.weight, channel.capacity()),
            stats.sent.to_string(),
            stats.received.to_string(),
            stats.discarded.to_string(),
            stats.waiting_senders.to_string(),
            stats.waiting_receivers.to_string(),
        ]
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

/// Tells the groups of the new channel called `name` before it unlocks the registry, so that they
/// agree with the registry on which channel has that name.
fn announce(inner: RwLockWriteGuard<'_, Inner>, name: &str) {
    let entry = &inner.channels[name];
    entry.label(name);
    let groups = inner.groups.iter();
    let aborts = Vec::from_iter(groups.filter_map(|group| group.add(name, &entry.holder, true)));
    drop(inner);
    aborts.into_iter().for_each(PendingAbort::carry_out);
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
        let headings = [
            "channel",
            "type",
            "state",
            "fill",
            "sent",
            "received",
            "discarded",
            "waiting to send",
            "waiting to receive",
        ];
        table::write(
            f,
            headings,
            channels.iter().map(|(name, entry)| entry.row(name)),
        )
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry")
            .field("channels", &self.names())
            .finish_non_exhaustive()
    }
}
