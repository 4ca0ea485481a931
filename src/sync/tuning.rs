//! The limits on spinning, pausing and yielding. What each mechanism is worth was measured by
//! switching it off, on two cores. "Streams" are cells of the benchmark's `blocking` family.

use std::time::Duration;

use super::tuned;

/// How long a blocked thread spins before it yields. Without spinning, streams take 1.9 times as
/// long.
///
/// Two threads that spin meet at an unbuffered channel's slot in about 200 ns, and without the slot
/// in about 570.
pub(crate) const SPIN: Duration = Duration::from_micros(3);

/// How often a blocked thread then yields before it sleeps. Without yields, a worker with four
/// clients takes over ten times as long.
pub(crate) const YIELDS: u32 = tuned(16, 0);

/// How many of those yields come before the thread takes a place in line. If all of them did, the
/// longest wait would be 1.5 times as long, and capacity 1 on one core 2.5 times slower.
pub(crate) const YIELDS_OUT_OF_LINE: u32 = 8;

/// A thread stops spinning after this many waits in a row that spinning did not end, and stops
/// yielding likewise. Otherwise a receiver at moderate rates uses 3.6 times the CPU time.
pub(crate) const TOLERATED_MISSES: u32 = 8;

/// It tries again once in this many waits, to notice when a partner runs beside it.
pub(crate) const RETRY_INTERVAL: u32 = 64;

/// Two threads that yield to each other stay on one core, even beside an idle one. The scheduler moves
/// a thread when it wakes, so one goes straight to sleep after the first number of misses in a row, and
/// then at intervals of the second. Without that, four senders at capacity 1 are three times slower.
pub(crate) const FORCED_SLEEPS: [u32; 2] = [60, 256];

/// How long a poll spins, where that has been paying. It holds up the other tasks of its thread.
/// Without it, streams between a thread and a task take three times as long.
pub(crate) const SPIN_IN_POLL: Duration = Duration::from_nanos(1500);

/// A channel's tasks first try spinning after this many wake-ups from other threads. The interval
/// then doubles, up to the second number.
pub(crate) const FIRST_TRIAL: u16 = 32;
pub(crate) const LONGEST_TRIAL_INTERVAL: u16 = 4096;

/// They go on while they have credit. A spin that succeeds earns one, up to the first number, and
/// one that fails costs the second. If polls always spun, programs on one thread of tokio would
/// take 18 times as long.
pub(crate) const MOST_CREDIT: u8 = 64;
pub(crate) const COST_OF_A_MISS: u8 = 8;

/// How long a poll's rare trial spins if its partner is a thread, which takes up to 20 µs to wake.
/// Without it, a thread and a task at capacity 0 to 16 are three times slower on average.
pub(crate) const SPIN_FOR_THREAD: Duration = Duration::from_micros(40);

/// How long a busy thread runs before it yields to others that wait for a core in a call on its
/// channel. Without that, the longest wait is ten times as long. It makes streams with more threads
/// than cores about a fifth slower.
pub(crate) const LONGEST_RUN: Duration = Duration::from_micros(50);

/// It does not yield to more than this many, who would wait long in any case. Otherwise 1,000 threads
/// take 40% more CPU time.
pub(crate) const CROWD: u16 = 64;

/// It reads the clock in one of this many calls that look at the other side.
pub(crate) const CALLS_BETWEEN_CLOCK_READS: u32 = 8;

/// A yield that takes longer than this has given a whole time slice away.
pub(crate) const SLOW_YIELD: Duration = Duration::from_millis(1);

/// How long a thread then sleeps instead of yielding. Without that, streams beside one unrelated
/// busy thread for each core take eight times as long.
pub(crate) const REST_FROM_YIELDING: Duration = Duration::from_millis(30);

/// The unit of a streaming thread's pause. Without pauses, one sender and one receiver at capacity
/// 128 and up take twice as long.
pub(crate) const PACE_STEP: Duration = Duration::from_nanos(21);

/// The longest pause, in steps: about a microsecond.
pub(crate) const LONGEST_PACE: u8 = 48;

/// A pause of about one cache miss between distant cores, in steps.
pub(crate) const SHORT_PACE: u8 = 12;

/// How often a thread that finds a lock held looks again at once.
pub(crate) const LOCK_SPINS: u32 = 4;

/// The first and the last of the pauses that follow. Each doubles the one before. On a channel that
/// streams, a thread skips the spins and the first pause. Otherwise four sending tasks take 1.4
/// times as long.
pub(crate) const LOCK_PAUSES: [Duration; 2] = [Duration::from_nanos(160), Duration::from_micros(3)];

/// The same for its sleeps, once the holder seems to have been preempted.
pub(crate) const LOCK_SLEEPS: [Duration; 2] =
    [Duration::from_micros(50), Duration::from_millis(50)];

/// A batch unlocks once it has moved this many bytes. A send may first fill the current ring.
pub(crate) const BATCH_BYTES: usize = 16 << 10;

/// How long a batch then leaves the lock to others.
pub(crate) const BATCH_PAUSE: Duration = Duration::from_nanos(300);

/// How much longer it does so for threads that have stopped spinning for the lock. Without that, a
/// `try_send` waits for most of a 128 MiB batch.
pub(crate) const LONGEST_GIVING_WAY: Duration = Duration::from_millis(2);
