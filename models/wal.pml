/*
 * Log insertion with fetch-add reservation, as in internal/wal/buffer. WAY is 2 for
 * links left in the next header, and 3 for the hash table.
 *
 * Positions count 16-byte units, of which a header is one. Each appender has its
 * own insertion lock, and appends a record that is empty, fills the ring, or is
 * larger than the ring. A deadlock shows as an invalid end state. Define
 * NO_PUBLISH, or (for way 2) NO_CLEAR, and it must fail.
 */
#define N 3
#define RING 2
#define SLOTS 2 /* every key has the same two candidates: the worst case */
#define FIRST 1

byte end = FIRST, written = FIRST;
bool held[N], writer;
byte progress[N];

/* A unit of the ring is 0, LINK + a start, or DATA + its own position. */
#define LINK 100
#define DATA 200
byte ring[RING];
byte key[SLOTS], start[SLOTS];

inline publish(done) {
#ifndef NO_PUBLISH
	progress[_pid] = done
#else
	skip
#endif
}

/* Write: wait for the insertions below the target, and only then take the write lock. */
inline write(target) {
	do
	:: written >= target -> break
	:: else ->
		limit = end;
		do
		:: i < N ->
			atomic {
				!held[i] || progress[i] >= target;
				if
				:: held[i] && progress[i] < limit -> limit = progress[i]
				:: else
				fi;
				i++
			}
		:: else -> i = 0; break
		od;
		if
		:: atomic { !writer -> writer = true };
			do
			:: atomic {
				written < limit;
				assert(ring[written % RING] == DATA + written);
#if WAY == 2 && !defined(NO_CLEAR)
				ring[written % RING] = 0;
#endif
				written++
			}
			:: else -> break
			od;
			writer = false
		:: writer -> !writer /* LockOrWait */
		fi;
		limit = 0
	od
}

inline room(done, need) {
	if
	:: need > written + RING -> publish(done); write(need - RING)
	:: else
	fi
}

inline leaveLink(done) {
	room(done, to + 1);
	ring[to % RING] = LINK + from
}

#define LINKED (ring[from % RING] != 0)
#define FITS (to + 1 - from <= RING)
#define CAN_LEAVE (!left && (key[0] == 0 || key[1] == 0))
#define CAN_TAKE (!taken && (key[0] == from || key[1] == from))

byte last; /* the true start of the last record reserved */

active [N] proctype appender() {
	byte from, to, pos, limit, i, prev, truth;
	bool left, taken;

	atomic {
		if
		:: end == FIRST && !held[0] && !held[1] && !held[2] -> /* as New leaves it */
			ring[FIRST % RING] = (WAY == 2 -> LINK : 0);
			key[0] = FIRST
		:: else
		fi;
		held[_pid] = true
	};
	atomic {
		from = end;
		if
		:: end = end + 1
		:: end = end + RING
		:: end = end + RING + 1
		fi;
		to = end; truth = last; last = from
	};
#if WAY == 2
	if
	:: FITS -> leaveLink(from)
	:: else -> room(from, from + 1)
	fi;
	if
	:: LINKED
	:: else -> publish(from); LINKED
	fi;
	prev = ring[from % RING] - LINK;
#else
	do
	:: atomic { CAN_LEAVE -> i = key[0] != 0; key[i] = to; start[i] = from; left = true; i = 0 }
	:: atomic { CAN_TAKE -> i = key[0] != from; prev = start[i]; key[i] = 0; start[i] = 0; taken = true; i = 0 }
	:: left && taken -> break
	:: else -> publish(from); CAN_LEAVE || CAN_TAKE
	od;
#endif
	assert(prev == truth);
	pos = from;
	do
	:: pos < to -> room(pos, pos + 1); atomic { ring[pos % RING] = DATA + pos; pos++ }
	:: else -> break
	od;
#if WAY == 2
	if
	:: !FITS -> leaveLink(to)
	:: else
	fi;
#endif
	atomic { progress[_pid] = 0; held[_pid] = false };
	if
	:: _pid == 0 -> write(to) /* a Flush, beside the others' appends */
	:: else
	fi
}
