/*
 * Spinwright's spin, pgspin and delay questions in C11, for x86-64 and AArch64.
 *
 *	cc -O2 -pthread spin.c -o spin
 *	./spin > results.txt
 *	probe report results.txt
 *
 * Threads take one lock, count, hold, release and think. The variants differ in
 * how they try the lock (tas, ttas, cas), and in what they do between tries.
 * "spin" never sleeps. "pgspin" is PostgreSQL's lock: one exchange, then polling
 * with adaptive sleeps. "delay" sweeps the time between tries: loop:8 is a plain
 * loop that takes as long as 8 of the CPU's usual instruction, PAUSE or ISB.
 *
 * A round takes one sample of each variant, in random order and with the lock at
 * one address. The time that a cache line takes between two of the CPUs is
 * measured before and after it, on Linux. Run "./spin -h" for the options, and use
 * taskset to choose the CPUs. The licence is MIT.
 */
#define _GNU_SOURCE
#define _DARWIN_C_SOURCE
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#elif !defined(__aarch64__)
#error "this program is for x86-64 and AArch64"
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

#define VERSION "devel"

#define INLINE static inline __attribute__((always_inline))
#define OWN_LINE _Alignas(128) /* x86 fetches lines in pairs */
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define MS 1000000LL /* all times are in ns */

/* ---- The loops ---------------------------------------------------------- */

enum question { spin, pgspin, sweep };
static const char *const question_names[] = {"spin", "pgspin", "delay"};

enum acquire { tas, ttas, cas };
enum delay { none, loop, pause_, tpause, yield, isb, sb, wfe };
static const char *const acquire_names[] = {"tas", "ttas", "cas"};
static const char *const delay_names[] = {"none", "loop", "pause", "tpause", "yield", "isb", "sb", "wfe"};

struct lock {
	OWN_LINE atomic_uint word;
	volatile uint64_t count;
};

struct worker {
	OWN_LINE struct lock *lock;
	long hold, think; /* steps of work */
	long budget;      /* PostgreSQL's spins_per_delay */
	unsigned seed;
	uint64_t sink, polls, sleeps, ops;
	double in_slice; /* the operations that ended before the slice did */
	long long ran, span; /* on a CPU, and in all, from when the gate opened */
	int id;
	pthread_t thread;
};

#if defined(__x86_64__)

#define NOPS_IN_8_BYTES "8"

INLINE bool try_exchange(atomic_uint *word, bool lse)
{
	(void)lse;
	return !atomic_exchange_explicit(word, 1, memory_order_acquire);
}

INLINE bool try_cas(atomic_uint *word, bool lse)
{
	unsigned free = 0;
	(void)lse;
	return atomic_compare_exchange_strong_explicit(word, &free, 1, memory_order_acquire, memory_order_relaxed);
}

INLINE void delay(enum delay d, atomic_uint *word)
{
	(void)word;
	if (d == loop) /* aligned, since across two cache lines it takes far longer */
		__asm__ volatile("movl $32, %%ecx\n.p2align 2\n1: decl %%ecx\njne 1b" ::: "ecx", "cc");
	if (d == pause_)
		__asm__ volatile("pause");
	if (d == tpause) /* 200 cycles in C0.1; the bytes are tpause %ecx */
		__asm__ volatile("rdtsc\naddl $200, %%eax\nadcl $0, %%edx\nmovl $1, %%ecx\n.byte 0x66, 0x0f, 0xae, 0xf1"
				 ::: "eax", "ecx", "edx", "cc");
}

#else

#define NOPS_IN_8_BYTES "2"

/* These are assembly because C11's atomics here are calls that choose LSE or LL/SC each time. */
INLINE bool try_exchange(atomic_uint *word, bool lse)
{
	unsigned old, failed;
	if (lse)
		__asm__ volatile(".arch_extension lse\nswpa %w2, %w0, [%1]" : "=&r"(old) : "r"(word), "r"(1) : "memory");
	else
		__asm__ volatile("1: ldaxr %w0, [%2]\nstxr %w1, %w3, [%2]\ncbnz %w1, 1b"
				 : "=&r"(old), "=&r"(failed) : "r"(word), "r"(1) : "memory");
	return !old;
}

INLINE bool try_cas(atomic_uint *word, bool lse)
{
	unsigned old = 0, failed;
	if (lse)
		__asm__ volatile(".arch_extension lse\ncasa %w0, %w2, [%1]" : "+&r"(old) : "r"(word), "r"(1) : "memory");
	else
		__asm__ volatile("1: ldaxr %w0, [%2]\ncbnz %w0, 2f\nstxr %w1, %w3, [%2]\ncbnz %w1, 1b\n2:"
				 : "=&r"(old), "=&r"(failed) : "r"(word), "r"(1) : "memory");
	return !old;
}

INLINE void delay(enum delay d, atomic_uint *word)
{
	if (d == loop) /* aligned, since across two cache lines it may take far longer */
		__asm__ volatile("mov x4, #32\n.p2align 3\n1: sub x4, x4, #1\ncbnz x4, 1b" ::: "x4");
	if (d == yield)
		__asm__ volatile("yield");
	if (d == isb)
		__asm__ volatile("isb");
	if (d == sb)
		__asm__ volatile(".inst 0xd50330ff"); /* sb */
	if (d == wfe) /* the first two clear any old event; the load arms the monitor, so that the release ends the sleep */
		__asm__ volatile("sevl\nwfe\nldxr w4, [%0]\ncbz w4, 1f\nwfe\n1:" :: "r"(word) : "x4");
}

#endif

INLINE bool try_lock(atomic_uint *word, enum acquire a, bool lse)
{
	if (a == ttas && __builtin_expect(atomic_load_explicit(word, memory_order_relaxed), 0))
		return false;
	return a == cas ? try_cas(word, lse) : try_exchange(word, lse);
}

/* Work that touches no memory. Each multiplication needs the one before. */
INLINE uint64_t work(uint64_t x, long steps)
{
	for (; steps; steps--) {
		x = x * x + 0x9e3779b9;
		x = x * x + 0x9e3779b9;
		__asm__ volatile("" : "+r"(x) :: "memory");
	}
	return x;
}

/* PostgreSQL's sleep: 1 ms, then up to twice the last, and 1 ms again after 1 s. */
static __attribute__((noinline)) long long pg_sleep(struct worker *w, long long last)
{
	long long ns = last + (long long)((double)last * rand_r(&w->seed) / RAND_MAX);
	if (ns == 0 || ns > 1000 * MS)
		ns = MS;
	struct timespec left = {ns / (1000 * MS), ns % (1000 * MS)};
	while (nanosleep(&left, &left) && errno == EINTR)
		;
	w->sleeps++;
	return ns;
}

/* Polls until it has the lock, or so many times. It returns the polls that it has left. */
INLINE long acquire(atomic_uint *word, long left, enum acquire a, enum delay d, bool lse)
{
	while (__builtin_expect(!try_lock(word, a, lse), 0)) {
		delay(d, word);
		if (--left == 0)
			break;
	}
	return left;
}

static struct {
	OWN_LINE long times;
} repeat;

/* The same with TTAS and repeat.times delays between polls. With no delay, that is a plain loop. */
INLINE long acquire_slowly(atomic_uint *word, long left, enum delay d, bool lse)
{
	while (__builtin_expect(!try_lock(word, ttas, lse), 0)) {
		long n = repeat.times;
		do {
			delay(d == loop ? none : d, word);
			__asm__ volatile("" : "+r"(n));
		} while (--n);
		if (--left == 0)
			break;
	}
	return left;
}

typedef long acquire_func(atomic_uint *word, long left);
typedef void release_func(atomic_uint *word);

/*
 * Acquire and release are calls, as they are for pthread_spin_lock. Inlined, they leave
 * the lock free for a cycle or two, and then the order of the variants changes with the
 * compiler's choice of instructions.
 */
INLINE void spin_batch(struct worker *w, long ops, acquire_func *acquire, release_func *release)
{
	struct lock *l = w->lock;
	const long hold = w->hold, think = w->think;
	uint64_t x = w->sink, polls = 0;
	do {
		polls += LONG_MAX - acquire(&l->word, LONG_MAX);
		l->count++;
		x = work(x, hold);
		release(&l->word);
		x = work(x, think);
	} while (--ops);
	w->sink = x;
	w->polls += polls;
}

/* As in PostgreSQL, only the wait is a call. */
INLINE void pgspin_batch(struct worker *w, long ops, acquire_func *acquire, bool lse)
{
	struct lock *l = w->lock;
	const long hold = w->hold, think = w->think;
	uint64_t x = w->sink, polls = 0;
	long budget = w->budget;
	do {
		if (__builtin_expect(!try_exchange(&l->word, lse), 0)) {
			long long slept = 0;
			long left;
			while (__builtin_expect(!(left = acquire(&l->word, budget)), 0)) {
				polls += budget;
				slept = pg_sleep(w, slept);
			}
			polls += budget - left;
			/* It rises fast where spinning pays, and falls slowly where it does not. */
			budget += slept ? -1 : 100;
			budget = budget < 10 ? 10 : budget > 1000 ? 1000 : budget;
		}
		l->count++;
		x = work(x, hold);
		atomic_store_explicit(&l->word, 0, memory_order_release);
		x = work(x, think);
	} while (--ops);
	w->sink = x;
	w->polls += polls;
	w->budget = budget;
}

/*
 * Where its code lies is worth up to a fifth of a loop's time. So each loop has
 * eight copies, 8 bytes further along a cache line each. A variant takes four of
 * them in turn, and the control, which repeats one variant, the other four.
 */
#define LAYOUTS 8
#define EACH_LAYOUT(X, ...) \
	X(0, __VA_ARGS__) X(1, __VA_ARGS__) X(2, __VA_ARGS__) X(3, __VA_ARGS__) \
	X(4, __VA_ARGS__) X(5, __VA_ARGS__) X(6, __VA_ARGS__) X(7, __VA_ARGS__)
#if defined(__x86_64__)
#define EACH_DELAY(X, a) X(a, none, 0) X(a, loop, 0) X(a, pause_, 0) X(a, tpause, 0)
#else
#define EACH_FORM(X, a, d) X(a, d, 0) X(a, d, 1)
#define EACH_DELAY(X, a) \
	EACH_FORM(X, a, none) EACH_FORM(X, a, loop) EACH_FORM(X, a, yield) \
	EACH_FORM(X, a, isb) EACH_FORM(X, a, sb) EACH_FORM(X, a, wfe)
#endif
#define EACH_VARIANT(X) EACH_DELAY(X, tas) EACH_DELAY(X, ttas) EACH_DELAY(X, cas)

/* These start on a cache line. Their comments differ, so that the compiler keeps every copy. */
#define CALLED static __attribute__((noinline, aligned(64)))
#define SHIFT(n) __asm__ volatile(".p2align 6\n.rept " #n " * " NOPS_IN_8_BYTES "\nnop\n.endr")

#define RELEASE(n, unused) \
	CALLED void release_##n(atomic_uint *word) \
	{ \
		__asm__ volatile("/* copy " #n " */"); \
		atomic_store_explicit(word, 0, memory_order_release); \
	}
EACH_LAYOUT(RELEASE, 0)

#define COPY(n, a, d, lse) \
	CALLED long acquire_##a##d##lse##_##n(atomic_uint *word, long left) \
	{ \
		__asm__ volatile("/* copy " #n " */"); \
		return acquire(word, left, a, d, lse); \
	} \
	static void spin_##a##d##lse##_##n(struct worker *w, long ops) \
	{ \
		SHIFT(n); \
		spin_batch(w, ops, acquire_##a##d##lse##_##n, release_##n); \
	} \
	static void pgspin_##a##d##lse##_##n(struct worker *w, long ops) \
	{ \
		SHIFT(n); \
		pgspin_batch(w, ops, acquire_##a##d##lse##_##n, lse); \
	}
#define COPIES(...) EACH_LAYOUT(COPY, __VA_ARGS__)
EACH_VARIANT(COPIES)

#define SLOW_COPY(n, a, d, lse) \
	CALLED long slowly_##d##lse##_##n(atomic_uint *word, long left) \
	{ \
		__asm__ volatile("/* copy " #n " */"); \
		return d == none ? acquire(word, left, a, d, lse) : acquire_slowly(word, left, d, lse); \
	} \
	static void sweep_##a##d##lse##_##n(struct worker *w, long ops) \
	{ \
		SHIFT(n); \
		spin_batch(w, ops, slowly_##d##lse##_##n, release_##n); \
	}
#define SLOW_COPIES(...) EACH_LAYOUT(SLOW_COPY, __VA_ARGS__)
EACH_DELAY(SLOW_COPIES, ttas)

typedef void batch_func(struct worker *, long);
#define NAME(n, question, a, d, lse) question##_##a##d##lse##_##n,
#define ROWS(a, d, lse) \
	{spin, a, d, lse, {EACH_LAYOUT(NAME, spin, a, d, lse)}, NULL}, \
	{pgspin, a, d, lse, {EACH_LAYOUT(NAME, pgspin, a, d, lse)}, NULL},
#define SLOW_ROW(a, d, lse) {sweep, a, d, lse, {EACH_LAYOUT(NAME, sweep, a, d, lse)}, slowly_##d##lse##_0},
static const struct code {
	enum question question;
	enum acquire acquire;
	enum delay delay;
	bool lse;
	batch_func *copies[LAYOUTS];
	acquire_func *slowly; /* for timing a wait */
} codes[] = {EACH_VARIANT(ROWS) EACH_DELAY(SLOW_ROW, ttas)};

struct variant {
	const struct code *code;
	int length; /* in a sweep, as so many of the usual delay */
	bool control;
};
#define MAX_VARIANTS 64

/* ---- The machine -------------------------------------------------------- */

#define MAX_WORKERS 4096
#define MASK_SETS 64 /* of 1,024 CPUs each; the kernel refuses a mask with no room for every possible one */

static int cpu_count, cpu_ids[MAX_WORKERS];
static bool has_lse, has_delay[COUNT(delay_names)] = {[none] = true, [loop] = true};
static enum delay usual_delay;

static _Noreturn void fail(int code, const char *what, const char *detail)
{
	fprintf(stderr, "spin: %s%s\n", what, detail);
	exit(code);
}

static long long read_clock(clockid_t clock)
{
	struct timespec t = {0};
	clock_gettime(clock, &t);
	return t.tv_sec * 1000 * MS + t.tv_nsec;
}

static long long now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

static void detect(void)
{
#if defined(__x86_64__)
	unsigned a, b, c, d;
	usual_delay = pause_;
	has_delay[tpause] = __get_cpuid_count(7, 0, &a, &b, &c, &d) && c >> 5 & 1;
#else
	usual_delay = isb;
	has_delay[yield] = true;
#if defined(__linux__)
	unsigned long caps = getauxval(AT_HWCAP);
	has_delay[wfe] = caps >> 2 & 1; /* the event stream, which bounds a sleep */
	has_lse = caps >> 8 & 1;
	has_delay[sb] = caps >> 29 & 1;
#elif defined(__ARM_FEATURE_ATOMICS)
	has_lse = true;
#endif
#endif
	has_delay[usual_delay] = true;
#if defined(__linux__)
	cpu_set_t allowed[MASK_SETS];
	if (sched_getaffinity(0, sizeof allowed, allowed))
		fail(3, "reading the CPU mask: ", strerror(errno));
	for (int cpu = 0; cpu < MASK_SETS * CPU_SETSIZE && cpu_count < MAX_WORKERS; cpu++)
		if (CPU_ISSET_S(cpu, sizeof allowed, allowed))
			cpu_ids[cpu_count++] = cpu;
#else
	cpu_count = (int)sysconf(_SC_NPROCESSORS_ONLN);
#endif
}

/* Moves the calling thread to the nth usable CPU, and lets it move on unless it must stay. */
static bool move_to(int nth, bool stay)
{
#if defined(__linux__)
	cpu_set_t all[MASK_SETS], one[MASK_SETS];
	CPU_ZERO_S(sizeof one, one);
	CPU_SET_S(cpu_ids[nth % cpu_count], sizeof one, one);
	return !sched_getaffinity(0, sizeof all, all) && !sched_setaffinity(0, sizeof one, one) &&
	       (stay || !sched_setaffinity(0, sizeof all, all));
#else
	(void)nth, (void)stay;
	return false;
#endif
}

/* Returns what follows the colon in the first line of /proc/cpuinfo with that key, until the next call. */
static const char *cpuinfo(const char *key)
{
	static char line[8192];
	const char *value = "unknown";
	FILE *f = fopen("/proc/cpuinfo", "r");
	while (f && fgets(line, sizeof line, f))
		if (!strncmp(line, key, strlen(key)) && strstr(line, ": ")) {
			line[strcspn(line, "\n")] = 0;
			value = strstr(line, ": ") + 2;
			break;
		}
	if (f)
		fclose(f);
	return value;
}

/* A user-mode emulator answers for /proc/self/exe, and passes the thread's link through. */
static bool emulated(void)
{
	char self[4096] = "", thread[4096] = "";
	if (readlink("/proc/self/exe", self, sizeof self - 1) > 0 && readlink("/proc/thread-self/exe", thread, sizeof thread - 1) > 0 &&
	    strcmp(self, thread))
		return true;
#if defined(__x86_64__)
	unsigned a, b, c, d;
	__cpuid(0x40000000, a, b, c, d);
	(void)a, (void)c, (void)d;
	return !memcmp(&b, "TCGT", 4);
#else
	return !strcmp(cpuinfo("CPU implementer"), "0x00") && !strcmp(cpuinfo("CPU part"), "0x051"); /* QEMU's own model */
#endif
}

static void print_header(int argc, char **argv)
{
	struct utsname system;
	uname(&system);
	for (char *c = system.sysname; *c; c++)
		*c = *c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c;
	printf("probe-format: 2\nharness: c\ngoos: %s\n", system.sysname);
#if defined(__x86_64__)
	printf("goarch: amd64\ncpu: %s\n", cpuinfo("model name"));
	printf("virtual: %s\n", strstr(cpuinfo("flags"), " hypervisor") ? "true" : "false");
#else
	printf("goarch: arm64\ncpu: implementer %s", cpuinfo("CPU implementer"));
	printf(" part %s\natomics: %s\n", cpuinfo("CPU part"), has_lse ? "lse" : "ll/sc");
#endif
	printf("cpus: %d\nemulated: %s\nkernel: %s\n", cpu_count, emulated() ? "true" : "false", system.release);
	printf("probe-version: " VERSION "\n# command:");
	for (int i = 0; i < argc; i++)
		printf(" %s", argv[i]);
	printf("\n# compiler: %s\n", __VERSION__);
}

/* ---- The distance between two CPUs -------------------------------------- */

enum { PONG, PING, STOP };
static struct {
	OWN_LINE atomic_int ball;
	OWN_LINE atomic_int arrived, unpinned;
	int far_cpu;
	double ns;
} gauge;

static bool meet(int nth)
{
	gauge.unpinned += !move_to(nth, true);
	gauge.arrived++;
	while (gauge.arrived < 2)
		sched_yield();
	return !gauge.unpinned;
}

static bool hit(int from, int to)
{
	return atomic_compare_exchange_strong(&gauge.ball, &from, to);
}

static void *return_ball(void *unused)
{
	if (meet(gauge.far_cpu))
		while (hit(PING, PONG) || gauge.ball != STOP)
			;
	return unused;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void *serve_ball(void *unused)
{
	enum { TRIPS = 50 };
	double ns[7];
	if (!meet(0))
		return unused;
	for (int i = 0; i < COUNT(ns); i++) {
		long long start = now();
		for (int trip = 0; trip < TRIPS; trip++)
			while (!hit(PONG, PING))
				;
		ns[i] = (now() - start) / (2.0 * TRIPS);
	}
	gauge.ball = STOP;
	qsort(ns, COUNT(ns), sizeof *ns, by_value);
	gauge.ns = ns[COUNT(ns) / 2];
	return unused;
}

static void start(pthread_t *thread, void *(*run)(void *), void *arg)
{
	int error = pthread_create(thread, NULL, run, arg);
	if (error)
		fail(3, "starting a thread: ", strerror(error));
}

/* Returns a line's one-way time between the first and the last CPU of so many workers, or 0. */
static double line_ns(int workers)
{
	pthread_t threads[2];
	gauge.far_cpu = (workers < cpu_count ? workers : cpu_count) - 1;
	if (gauge.far_cpu == 0)
		return 0;
	gauge.ball = PONG;
	gauge.arrived = gauge.unpinned = 0;
	gauge.ns = 0;
	start(&threads[0], serve_ball, NULL);
	start(&threads[1], return_ball, NULL);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	return gauge.ns;
}

/* ---- One sample --------------------------------------------------------- */

struct cell {
	int workers, rounds;
	long long hold, think, spent;
	bool searched;  /* it is there to find where a gain ends */
	short *budgets; /* of each variant's workers, or 0 at first; they last, as a PostgreSQL process does */
};

struct sample {
	uint64_t ops;
	double ns, polls, sleeps, busy;
	double absence; /* the share of their time in which the threads were not running */
};

static struct {
	OWN_LINE atomic_llong opened, closed;
	atomic_int arrived, started;
	int workers;
	long long slice;
	batch_func *batch;
} gate;

static struct worker crew[MAX_WORKERS];
/* An address decides which slice of the cache serves a line, so the rounds take many in turn. */
static struct lock locks[251];
static double steps_per_ns;

static void *run_worker(void *arg)
{
	struct worker *w = arg;
	move_to(w->id, false); /* the kernel often starts two threads on one CPU */
	if (++gate.arrived == gate.workers)
		gate.opened = now();
	while (!gate.opened)
		sched_yield();
	long long ran_before = read_clock(CLOCK_THREAD_CPUTIME_ID);
	gate.started++;
	long long last = now();
	for (long ops = 1;;) {
		gate.batch(w, ops);
		long long t = now(), took = t - last, open = 0;
		w->ops += ops;
		if (t - gate.opened >= gate.slice && gate.started == gate.workers)
			atomic_compare_exchange_strong(&gate.closed, &open, t);
		long long closed = gate.closed;
		if (closed) {
			w->in_slice += closed <= last ? 0 : closed >= t ? ops : (double)ops * (closed - last) / took;
			w->ran = read_clock(CLOCK_THREAD_CPUTIME_ID) - ran_before;
			w->span = now() - gate.opened;
			return NULL;
		}
		w->in_slice += ops;
		/* The clock is read about every 30 us. */
		if (took < 30000 && ops < 4096)
			ops *= 2;
		else if (took > 120000 && ops > 1)
			ops /= 2;
		last = t;
	}
}

static long long longer(long long a, long long b)
{
	return a > b ? a : b;
}

/* A slice is long beside a waiter's sleeps, the kernel's turns and the work. */
static long long slice(const struct cell *c, bool pg)
{
	int per_cpu = (c->workers + cpu_count - 1) / cpu_count;
	long long least = !pg ? 2 * MS : per_cpu > 1 ? 50 * MS : c->workers > 1 ? 20 * MS : 5 * MS;
	long long turns = per_cpu > 1 ? 6 * MS * per_cpu : 0;
	return longer(longer(least, turns), longer(20, c->workers) * (c->hold + c->think));
}

static long long cpu_time(void)
{
	struct rusage u;
	getrusage(RUSAGE_SELF, &u);
	return (u.ru_utime.tv_sec + u.ru_stime.tv_sec) * 1000 * MS + (u.ru_utime.tv_usec + u.ru_stime.tv_usec) * 1000LL;
}

static long steps(long long ns)
{
	return ns ? longer(1, (long long)(ns * steps_per_ns)) : 0;
}

/* Times one poll of a quiet line, with so many delays after it. */
static double wait_ns(const struct code *code, int length, long times)
{
	long polls = longer(1, 256 / longer(1, length)); /* a few microseconds */
	long long best = 1000 * MS;
	repeat.times = times;
	locks[0].word = 1;
	for (int i = 0; i < 3; i++) { /* an interrupt only ever adds time */
		long long began = now();
		code->slowly(&locks[0].word, polls);
		long long took = now() - began;
		best = took < best ? took : best;
	}
	locks[0].word = 0;
	return (double)longer(1, best) / polls;
}

static const struct code *usual_sweep(void)
{
	const struct code *code = codes;
	while (code->question != sweep || code->delay != usual_delay || code->lse != has_lse)
		code++;
	return code;
}

/* Returns how many of its delays make a variant's wait. A plain loop's speed changes, so it is timed for each sample. */
static long times_for(const struct variant *v)
{
	if (v->code->delay == usual_delay || v->code->delay == none)
		return v->length;
	double want = wait_ns(usual_sweep(), v->length, v->length);
	long times = v->length * (v->code->delay == loop ? 32 : 1);
	for (int i = 0; i < 3; i++) { /* the time is not quite in proportion */
		double next = times * want / wait_ns(v->code, v->length, times) + 0.5;
		times = next < 1 ? 1 : next > 65536 ? 65536 : (long)next;
	}
	return times;
}

static struct sample measure(struct cell *c, const struct variant *v, int round)
{
	if (v->code->question == sweep)
		repeat.times = times_for(v);
	struct lock *l = &locks[round % COUNT(locks)];
	l->count = 0;
	gate.opened = gate.closed = 0;
	gate.arrived = gate.started = 0;
	gate.workers = c->workers;
	gate.slice = slice(c, v->code->question == pgspin);
	gate.batch = v->code->copies[(const int[]){0, 5, 2, 7}[round % 4] ^ (v->control ? 4 : 0)];
	if (!c->budgets && !(c->budgets = calloc(2 * COUNT(codes) * c->workers, sizeof *c->budgets)))
		fail(1, "out of memory", "");
	short *budgets = c->budgets + (2 * (v->code - codes) + v->control) * c->workers;
	long long began = now(), used = cpu_time();
	for (int i = 0; i < c->workers; i++) {
		crew[i] = (struct worker){.lock = l, .hold = steps(c->hold), .think = steps(c->think), .seed = rand(), .id = i};
		crew[i].budget = budgets[i] ? budgets[i] : 100;
		start(&crew[i].thread, run_worker, &crew[i]);
	}
	struct sample s = {0};
	double in_slice = 0, ran = 0, span = 0;
	for (int i = 0; i < c->workers; i++) {
		pthread_join(crew[i].thread, NULL);
		budgets[i] = (short)crew[i].budget;
		s.ops += crew[i].ops;
		s.polls += crew[i].polls;
		s.sleeps += crew[i].sleeps;
		in_slice += crew[i].in_slice;
		ran += crew[i].ran;
		span += crew[i].span;
	}
	if (l->count != s.ops)
		fail(1, "lost update: the lock let two threads in", "");
	s.busy = (double)(cpu_time() - used) / (now() - began);
	s.ns = (gate.closed - gate.opened) / in_slice;
	s.polls /= s.ops;
	s.sleeps /= s.ops;
	s.absence = ran > 0 ? 1 - ran / span : 0;
	return s;
}

/* Takes a sample again, a few times, if threads that never sleep were kept off their CPUs. It never looks at the result. */
static struct sample undisturbed(struct cell *c, const struct variant *v, int round)
{
	struct sample best = measure(c, v, round);
	for (int i = 0; i < 4 && best.absence > 0.05 && v->code->question != pgspin && c->workers <= cpu_count; i++) {
		struct sample s = measure(c, v, round);
		best = s.absence < best.absence ? s : best;
	}
	return best;
}

static void calibrate(void)
{
	enum { STEPS = 50000 };
	long long best = 1000 * MS;
	for (int i = 0; i < 20; i++) { /* an interrupt only ever adds time */
		long long began = now();
		crew[0].sink = work(crew[0].sink, STEPS);
		long long took = now() - began;
		best = took < best ? took : best;
	}
	steps_per_ns = (double)STEPS / longer(best, 1);
}

/* Times one poll of a quiet line, with a delay after it. */
INLINE void print_delay(enum delay d)
{
	int polls = d == wfe ? 2 : 1000; /* WFE sleeps until the kernel's next event */
	long long best = 1000 * MS;
	if (!has_delay[d])
		return;
	locks[0].word = 1;
	for (int i = 0; i < 9; i++) {
		long long began = now();
		for (int left = polls; atomic_load_explicit(&locks[0].word, memory_order_relaxed) && left; left--)
			delay(d, &locks[0].word);
		long long took = now() - began;
		best = took < best ? took : best;
	}
	locks[0].word = 0;
	printf(" %s=%.2f", delay_names[d], (double)best / polls);
}

/* ---- Rounds ------------------------------------------------------------- */

static struct {
	double seconds;
	const char *question, *variants, *workers;
	long long hold, think; /* negative if not given */
	int only_round;        /* negative if not given */
} options = {.seconds = 60, .hold = -1, .think = -1, .only_round = -1};

static const char *variant_name(const struct variant *v)
{
	static char name[32];
	if (v->code->question == sweep)
		snprintf(name, sizeof name, "%s:%d", delay_names[v->code->delay], v->length);
	else
		snprintf(name, sizeof name, "%s+%s", acquire_names[v->code->acquire], delay_names[v->code->delay]);
	return name;
}

static bool listed(const char *list, const char *name)
{
	for (size_t n; *list; list += n + (list[n] == ',')) {
		n = strcspn(list, ",");
		if (n == strlen(name) && !strncmp(list, name, n))
			return true;
	}
	return false;
}

static bool is_default(const struct variant *v)
{
	return v->code->acquire == ttas && v->code->delay == usual_delay && v->length <= 1;
}

/* Reports whether one of probe's answers compares a variant. */
static bool is_named(const struct code *code)
{
	return (code->acquire == ttas && code->delay <= loop) || (code->acquire != cas && code->delay == usual_delay);
}

static bool wanted(const struct variant *v)
{
	if (options.variants)
		return listed(options.variants, variant_name(v));
	/* pgspin's samples are long, so it has just the choice that PostgreSQL was offered. */
	return v->code->question != pgspin || is_default(v) || (v->code->acquire == ttas && v->code->delay == none);
}

/* Lists a question's variants, and then the control, which repeats the default, or else the first. */
static int choose_variants(enum question question, bool only_named, struct variant *chosen)
{
	int n = 0, twin = 0;
	double usual_ns = wait_ns(usual_sweep(), 1, 1);
	for (const struct code *code = codes; code < codes + COUNT(codes); code++) {
		if (code->question != question || !has_delay[code->delay] || code->lse != has_lse || (only_named && !is_named(code)))
			continue;
		if (question == sweep && code->delay == wfe) /* its length is not ours to choose */
			continue;
		struct variant v = {.code = code, .length = question == sweep && code->delay != none};
		do {
			if (wanted(&v)) {
				twin = is_default(&v) ? n : twin;
				chosen[n++] = v;
			}
			v.length *= 2;
		} while (v.length && v.length <= 1024 && v.length * usual_ns <= 5000);
	}
	if (n == 0 || options.only_round >= 0)
		return n;
	chosen[n] = chosen[twin];
	chosen[n].control = true;
	return n + 1;
}

#define MAX_COUNTS 64

/* A bare spinlock is not oversubscribed: that would measure how often its holder is preempted. */
static int choose_workers(enum question question, int *counts)
{
	int n = 0;
	if (options.workers) {
		for (char *rest = (char *)options.workers; n == 0 || *rest++ == ',';) {
			long count = strtol(rest, &rest, 10);
			if (count < 1 || count > MAX_WORKERS || n == MAX_COUNTS || (*rest && *rest != ','))
				fail(2, "-w wants up to 64 numbers from 1 to 4096, not ", options.workers);
			counts[n++] = (int)count;
		}
	} else if (question == pgspin) {
		counts[n++] = 4 * cpu_count < MAX_WORKERS ? 4 * cpu_count : MAX_WORKERS;
	} else {
		for (int count = 2; count < cpu_count && question == spin; count *= 2)
			counts[n++] = count;
		counts[n++] = (int)longer(2, cpu_count);
	}
	return n;
}

static int choose_cells(enum question question, struct cell *cells)
{
	int counts[MAX_COUNTS], n = 0, worker_counts = choose_workers(question, counts);
	for (int i = 0; i < worker_counts; i++)
		cells[n++] = (struct cell){.workers = counts[i], .hold = longer(0, options.hold), .think = longer(0, options.think)};
	for (int i = 0; i < worker_counts && options.hold < 0 && options.think < 0; i++)
		cells[n++] = (struct cell){.workers = counts[i], .hold = 50, .think = 200};
	for (int hold = 25; hold <= 1600 && question == spin && options.hold < 0 && options.think < 0 && options.only_round < 0; hold *= 2)
		cells[n++] = (struct cell){.workers = counts[worker_counts - 1], .hold = hold, .searched = true};
	return n;
}

static void print_cell(const struct cell *c)
{
	printf("mode=thread/workers=%d/hold=%lldns/think=%lldns-%d", c->workers, c->hold, c->think, cpu_count);
}

static void take_round(struct cell *c, const struct variant *chosen, int n)
{
	int order[MAX_VARIANTS], round = options.only_round < 0 ? c->rounds : options.only_round;
	struct sample samples[MAX_VARIANTS];
	for (int i = 0; i < n; i++) {
		int j = rand() % (i + 1);
		order[i] = j == i ? i : order[j];
		order[j] = i;
	}
	double before = line_ns(c->workers);
	for (int i = 0; i < n; i++)
		samples[order[i]] = undisturbed(c, &chosen[order[i]], round);
	double after = line_ns(c->workers);
	if (options.only_round < 0 && (before > 1.8 * after || after > 1.8 * before))
		return; /* the CPUs moved, so the round belongs to neither distance */
	if (c->searched && !c->rounds) {
		printf("# searched: ");
		print_cell(c);
		printf("\n");
	}
	printf("# round: %d\n", round);
	for (int i = 0; i < n; i++) {
		const struct sample *s = &samples[i];
		const char *question = question_names[chosen[i].code->question];
		printf("Benchmark%c%s/variant=%s%s/", *question - 'a' + 'A', question + 1, variant_name(&chosen[i]), chosen[i].control ? "~control" : "");
		print_cell(c);
		printf("\t%llu\t%.6g ns/op", (unsigned long long)s->ops, s->ns);
		printf("\t%.6g polls/op\t%.6g sleeps/op\t%.6g busy-cpus\t%.6g line-ns\n", s->polls, s->sleeps, s->busy, (before + after) / 2);
	}
	c->rounds++;
	if (fflush(stdout))
		fail(2, "writing the results: ", strerror(errno));
}

static void print_delays(enum question question, const struct variant *chosen, int n)
{
	printf("# delay-ns:");
#define PRINT_DELAY(a, d, lse) if (!lse && question != sweep) print_delay(d);
	EACH_DELAY(PRINT_DELAY, ttas)
	for (const struct variant *v = chosen; v < chosen + n && question == sweep && !v->control; v++)
		printf(" %s=%.2f", variant_name(v), wait_ns(v->code, v->length, times_for(v)));
	printf("\n");
}

static void ask(enum question question, long long time)
{
	struct variant chosen[MAX_VARIANTS], named[MAX_VARIANTS];
	struct cell cells[3 * MAX_COUNTS];
	int variant_count = choose_variants(question, false, chosen), named_count = choose_variants(question, true, named);
	int cell_count = choose_cells(question, cells);
	if (variant_count == 0)
		return;
	while (named_count == 0 && cells[cell_count - 1].searched)
		cell_count--;
	printf("\nquestion: %s\nreferences: none\n", question_names[question]);
	print_delays(question, chosen, variant_count);
	if (options.only_round >= 0) {
		for (int i = 0; i < cell_count; i++)
			take_round(&cells[i], chosen, variant_count);
		return;
	}
	/* The cell that has had the least time goes next. That of a search counts four times. */
	for (long long began = now(), t = began; t - began < time;) {
		struct cell *next = cells;
		for (struct cell *c = cells; c < cells + cell_count; c++)
			next = c->spent < next->spent ? c : next;
		take_round(next, next->searched ? named : chosen, next->searched ? named_count : variant_count);
		next->spent += (now() - t) * (next->searched ? 4 : 1);
		t = now();
	}
	for (struct cell *c = cells; c < cells + cell_count; c++) {
		if (!c->rounds && !c->searched) {
			printf("# no-sample: ");
			print_cell(c);
			printf("\n");
		}
	}
}

static const char usage[] =
	"usage: spin [options] > results.txt\n"
	"  -t SECONDS   how long to measure (60)\n"
	"  -q QUESTION  only spin, pgspin or delay\n"
	"  -v NAMES     only these variants, such as ttas+none,ttas+loop or none:0,loop:8\n"
	"  -w NUMBERS   numbers of threads, such as 2,8,64\n"
	"  -H NS        work inside the critical section\n"
	"  -T NS        work between operations\n"
	"  -r ROUND     take just this round of each cell, with no control\n";

static double number(const char *text, double most)
{
	char *end;
	double value = strtod(text, &end);
	if (end == text || *end || !(value >= 0 && value <= most))
		fail(2, "not a number in range: ", text);
	return value;
}

static void check_variants(void)
{
	int names = 1, found = 0;
	for (const char *c = options.variants; *c; c++)
		names += *c == ',';
	struct variant chosen[MAX_VARIANTS];
	for (enum question question = spin; question <= sweep; question += sweep) { /* pgspin has the same names as spin */
		int n = choose_variants(question, false, chosen);
		found += n - (n > 0 && chosen[n - 1].control);
	}
	if (found != names)
		fail(2, "-v has a name twice, or one that this CPU lacks: ", options.variants);
}

static void parse_options(int argc, char **argv)
{
	for (int option; (option = getopt(argc, argv, "t:q:v:w:H:T:r:h")) != -1;) {
		switch (option) {
		case 't': options.seconds = number(optarg, 1e6); break;
		case 'q': options.question = optarg; break;
		case 'v': options.variants = optarg; break;
		case 'w': options.workers = optarg; break;
		case 'H': options.hold = (long long)number(optarg, 1e9); break;
		case 'T': options.think = (long long)number(optarg, 1e9); break;
		case 'r': options.only_round = (int)number(optarg, 1e9); break;
		case 'h': fputs(usage, stdout); exit(0);
		default: fputs(usage, stderr); exit(2);
		}
	}
	if (optind < argc)
		fail(2, "not an option: ", argv[optind]);
	if (options.question && !listed("spin,pgspin,delay", options.question))
		fail(2, "-q wants spin, pgspin or delay, not ", options.question);
	/* Some virtual machines advertise TPAUSE and then fault on it, so it runs only by name. */
	has_delay[tpause] &= options.variants && strstr(options.variants, "tpause");
	if (options.variants)
		check_variants();
	int counts[MAX_COUNTS];
	choose_workers(spin, counts); /* refuses a bad list before anything is printed */
}

int main(int argc, char **argv)
{
	detect();
	parse_options(argc, argv);
	srand((unsigned)now());
	calibrate();
	print_header(argc, argv);
	long long time = (long long)(options.seconds * 1000 * MS);
	for (enum question question = spin; question <= sweep; question++) {
		if (!options.question)
			ask(question, question == sweep ? time / 5 : 2 * time / 5);
		else if (!strcmp(options.question, question_names[question]))
			ask(question, time);
	}
	return fflush(stdout) ? 2 : 0;
}
