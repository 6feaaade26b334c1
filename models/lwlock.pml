/*
 * The wait protocol of package lwlock. Each atomic block is one atomic
 * instruction, or one critical section of queues.mu whose other steps nobody
 * can observe. Spinning is left out, since it only repeats a try.
 *
 * Every process does one operation, chosen freely. A lost wake-up or a deadlock
 * shows as an invalid end state. Define NO_SECOND_TRY, or NO_PASSING_ON, and it must fail.
 */
#ifndef N
#define N 3
#endif

mtype = { reader, writer, claimant, varwaiter, notwaiting, waiting, pending, retry, succeeded, cancelled };

/* The state word. */
byte readers;
bool exclusive, claimed, wakeQueue, wakeWatchers, wakeClaimant;
#define BLOCKED (exclusive || claimed)

bool mu;
byte line[N], inLine, competing;
mtype role[N], status[N] = notwaiting, outcome[N];
bool token[N];
byte value;

byte writing, reading; /* who is really inside */

#define QUEUED(p, r) (status[p] == waiting && role[p] == r)
#define ANY(r) (QUEUED(0, r) || QUEUED(1, r) || QUEUED(N - 1, r))
#define NEXT(r) (inLine > 0 && role[line[0]] == r)

inline lockQueues() { atomic { !mu -> mu = true } }

inline setFlags() {
	wakeQueue = inLine > 0 && competing == 0;
	wakeWatchers = ANY(varwaiter);
	wakeClaimant = ANY(claimant)
}

inline unlink(p) {
	i = 0;
	do
	:: line[i] == p -> break
	:: else -> i++
	od;
	do
	:: i + 1 < inLine -> line[i] = line[i + 1]; i++
	:: else -> break
	od;
	inLine--;
	line[inLine] = 0;
	i = 0
}

inline take(p, o) { status[p] = pending; outcome[p] = o; woken = woken | (1 << p) }

inline takeFirst(o) { j = line[0]; unlink(j); take(j, o); j = 0 }

inline takeAll(r, o) {
	do
	:: j < N && QUEUED(j, r) -> take(j, o); j++
	:: j == N -> j = 0; break
	:: else -> j++
	od
}

inline settle() {
	d_step { setFlags() };
	d_step {
		if
		:: wakeQueue && !BLOCKED ->
			if
			:: NEXT(writer) -> takeFirst(retry); competing++
			:: else ->
				do
				:: NEXT(reader) -> takeFirst(retry); competing++
				:: else -> break
				od
			fi
		:: else
		fi
	};
	d_step { setFlags(); mu = false };
	/* The signals come later than the unlock. */
	d_step {
		do
		:: j < N && (woken & (1 << j)) -> assert(!token[j]); token[j] = true; j++
		:: j == N -> j = 0; woken = 0; break
		:: else -> j++
		od
	};
	skip
}

inline wakeAll(r) { atomic { lockQueues(); takeAll(r, retry) }; settle() }

inline dropShare() {
	atomic { readers--; slow = readers == 0 && wakeClaimant };
	if
	:: slow -> slow = false; wakeAll(claimant)
	:: else
	fi
}

/* Gives up the hold or the claim, and keeps shares. */
inline release(shares) {
	atomic {
		slow = wakeQueue || wakeWatchers;
		if
		:: !slow -> exclusive = false; claimed = false; readers = readers + shares
		:: else
		fi
	};
	if
	:: slow ->
		atomic {
			lockQueues();
			slow = false;
			takeAll(varwaiter, succeeded);
			exclusive = false; claimed = false; readers = readers + shares;
			if
			:: inLine > 0 -> /* the first is overdue: hand over */
				do
				:: NEXT(reader) -> takeFirst(succeeded); readers++
				:: else -> break
				od;
				if
				:: NEXT(writer) -> takeFirst(succeeded); claimed = true
				:: else
				fi
			:: true
			fi
		};
		settle()
	:: else
	fi
}

inline try() {
	d_step {
		if
		:: role[_pid] == reader -> ok = !BLOCKED; readers = readers + ok
		:: role[_pid] == writer ->
			ok = !BLOCKED;
			if
			:: ok -> claimed = readers > 0; exclusive = !claimed
			:: else
			fi
		:: role[_pid] == claimant ->
			ok = !claimed || readers == 0;
			if
			:: ok -> claimed = false; exclusive = true
			:: else
			fi
		:: role[_pid] == varwaiter -> ok = !exclusive || value != 0
		fi
	}
}

#define IN_LINE (role[_pid] == reader || role[_pid] == writer)

/* Called with mu held. It leaves the outcome in result. */
inline sleep() {
	d_step {
		if
		:: IN_LINE && result == retry ->
			i = inLine;
			do
			:: i > 0 -> line[i] = line[i - 1]; i--
			:: else -> break
			od;
			line[0] = _pid; inLine++
		:: IN_LINE && result != retry -> line[inLine] = _pid; inLine++
		:: else
		fi;
		status[_pid] = waiting; setFlags(); mu = false
	};
#ifdef NO_SECOND_TRY
	ok = false;
#else
	try();
#endif
	if
	:: ok -> result = succeeded
	:: else ->
		if
		:: atomic { token[_pid] -> token[_pid] = false; status[_pid] = notwaiting; result = outcome[_pid] }
		:: mayCancel -> result = cancelled
		fi
	fi;
	if
	:: status[_pid] != notwaiting ->
		atomic {
			lockQueues();
			signalled = status[_pid] == pending;
			if
			:: !signalled && IN_LINE -> unlink(_pid)
#ifndef NO_PASSING_ON
			:: signalled && IN_LINE && outcome[_pid] == retry -> competing--
#endif
			:: else
			fi;
			status[_pid] = notwaiting
		};
		settle();
		if
		:: signalled ->
			atomic { token[_pid] -> token[_pid] = false; signalled = false };
			if
			:: outcome[_pid] == succeeded && role[_pid] == reader -> dropShare()
			:: outcome[_pid] == succeeded && role[_pid] == writer -> assert(claimed && result == cancelled); release(0)
			:: else
			fi
		:: else
		fi
	:: else
	fi;
	outcome[_pid] = 0
}

/* Tries, and waits, until it succeeds or is cancelled. */
inline acquire() {
	try();
	if
	:: ok -> result = succeeded
	:: else ->
		result = 0;
		lockQueues();
		do
		:: sleep();
			if
			:: result != retry -> break
			:: else ->
				try();
				atomic { lockQueues(); competing = competing - IN_LINE };
				if
				:: ok -> result = succeeded; settle(); break
				:: else
				fi
			fi
		od
	fi
}

byte finished;

active [N] proctype worker() {
	byte i, j, woken;
	bool ok, slow, signalled, mayCancel;
	mtype result;

	atomic {
		mayCancel = _pid == 1;
		if
		:: role[_pid] = writer
		:: _pid > 0 -> role[_pid] = reader
		:: _pid == N - 1 -> role[_pid] = varwaiter
		fi
	};
	if
	:: role[_pid] == reader -> /* adds itself first, and looks afterwards */
		atomic { readers++; ok = !BLOCKED };
		if
		:: ok -> result = succeeded; goto share
		:: else -> dropShare()
		fi
	:: else
	fi;
again:
	acquire();
	if
	:: role[_pid] == writer && result == succeeded -> role[_pid] = claimant; goto again
	:: role[_pid] == claimant && result == cancelled -> release(0)
	:: role[_pid] == claimant && result == succeeded ->
		atomic { writing++; assert(writing == 1 && reading == 0) };
		if
		:: _pid == 0 && role[N - 1] == varwaiter ->
			value = 1; /* UpdateVar */
			if
			:: wakeWatchers -> wakeAll(varwaiter)
			:: else
			fi;
			finished & (1 << (N - 1)) /* the update alone must wake it */
		:: true
		fi;
		writing--;
		if
		:: release(0)
		:: _pid == 0 -> release(1); goto share /* Downgrade */
		fi
	:: role[_pid] == reader && result == succeeded ->
share:
		atomic { reading++; assert(writing == 0) };
		reading--;
		dropShare()
	:: else
	fi;
	atomic {
		finished = finished | (1 << _pid);
		assert(!token[_pid]); /* no wake-up is left for the next wait */
		assert(finished != (1 << N) - 1 || readers == 0 && !BLOCKED && competing == 0 && inLine == 0)
	}
}
