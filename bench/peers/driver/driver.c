// One sample of a C lock, on probe's workload:
//
//	driver VARIANT thread|process WORKERS SLICE_NS THINK_STEPS WRITE_EVERY HOLD_STEPS
//
// It prints the operations and the nanoseconds that they took. A lost update or a
// torn read is exit code 1.
#define _GNU_SOURCE
#include "postgres.h"
#include "storage/s_lock.h"
#undef printf
#undef fprintf

#include <ck_spinlock.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAX_WORKERS 1024
#define LINE __attribute__((aligned(128)))

// The data and the lock share a line, as they do in the Go variants.
static struct shared {
	struct {
		volatile uint64_t a, b;
		union {
			slock_t pg;
			ck_spinlock_fas_t fas;
			ck_spinlock_cas_t cas;
			ck_spinlock_ticket_t ticket;
			ck_spinlock_mcs_t mcs;
			pthread_mutex_t mutex;
			pthread_spinlock_t spin;
			pthread_rwlock_t rw;
		};
	} LINE s;
	atomic_int arrived LINE, started, go, torn;
	struct {
		atomic_ullong ops, writes;
	} LINE done[MAX_WORKERS];
} *m;

static long workers, think, every, hold;

// The same steps as the Go harness's.
static __attribute__((noinline)) uint64_t burn(uint64_t x, long steps)
{
	while (steps--) {
		x = x * x + 0x9e3779b9;
		x = x * x + 0x9e3779b9;
		__asm__ volatile("" : "+r"(x));
	}
	return x;
}

// Each worker starts on the next CPU in turn, and is then free to move.
static void gate(long id)
{
	cpu_set_t all, one;
	sched_getaffinity(0, sizeof all, &all);
	CPU_ZERO(&one);
	for (int cpu = 0, skip = id % CPU_COUNT(&all); !CPU_COUNT(&one); cpu++)
		if (CPU_ISSET(cpu, &all) && skip-- == 0)
			CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof one, &one);
	sched_setaffinity(0, sizeof all, &all);
	m->arrived++;
	while (!m->go)
		sched_yield();
	m->started++;
}

// A worker never returns: a queue lock with more workers than CPUs would take
// seconds to wind down. The leader reads the counts and ends the process.
#define WORKER(name, body) \
	static void *name(void *arg) \
	{ \
		long id = (long)arg, countdown = 1 + id * 617 % every, steps = think, held = hold; \
		uint64_t x = 1, writes = 0; \
		struct ck_spinlock_mcs node LINE; \
		__typeof__(m->s) *s = &m->s; \
		atomic_ullong *ops = &m->done[id].ops; \
		(void)node, (void)countdown, (void)held, (void)writes; \
		gate(id); \
		for (uint64_t n = 1;; n++) { \
			body; \
			atomic_store_explicit(ops, n, memory_order_relaxed); \
			if (steps) \
				x = burn(x, steps); \
		} \
		return NULL; \
	}
#define LOCK(name, lock, unlock) WORKER(name, lock; s->a++; if (held) x = burn(x, held); unlock)

LOCK(ck_fas, ck_spinlock_fas_lock(&s->fas), ck_spinlock_fas_unlock(&s->fas))
LOCK(ck_fas_eb, ck_spinlock_fas_lock_eb(&s->fas), ck_spinlock_fas_unlock(&s->fas))
LOCK(ck_cas, ck_spinlock_cas_lock(&s->cas), ck_spinlock_cas_unlock(&s->cas))
LOCK(ck_ticket, ck_spinlock_ticket_lock(&s->ticket), ck_spinlock_ticket_unlock(&s->ticket))
LOCK(ck_mcs, ck_spinlock_mcs_lock(&s->mcs, &node), ck_spinlock_mcs_unlock(&s->mcs, &node))
LOCK(glibc_mutex, pthread_mutex_lock(&s->mutex), pthread_mutex_unlock(&s->mutex))
LOCK(glibc_spin, pthread_spin_lock(&s->spin), pthread_spin_unlock(&s->spin))

// PostgreSQL's macros, from its headers. Its slow path is in the server, so
// pg_wait follows that policy: poll, then sleep for longer and longer.
static __attribute__((noinline)) void pg_wait(volatile slock_t *lock)
{
	static __thread int budget = 100;
	static __thread unsigned seed = 1;
	long sleep_us = 0;
	for (int spins = 0; TAS_SPIN(lock);) {
		SPIN_DELAY();
		if (++spins < budget)
			continue;
		sleep_us = sleep_us == 0 || sleep_us > 1000000 ? 1000 : sleep_us;
		usleep(sleep_us);
		sleep_us += rand_r(&seed) % (sleep_us + 1);
		spins = 0;
	}
	budget = sleep_us ? Max(budget - 1, 10) : Min(budget + 100, 1000);
}
LOCK(pg_tas, while (TAS(&s->pg)) SPIN_DELAY(), S_UNLOCK(&s->pg))
LOCK(pg_slock, if (TAS(&s->pg)) pg_wait(&s->pg), S_UNLOCK(&s->pg))

WORKER(glibc_rwlock,
	if (--countdown == 0) {
		pthread_rwlock_wrlock(&s->rw);
		s->a++;
		s->b++;
		pthread_rwlock_unlock(&s->rw);
		atomic_store_explicit(&m->done[id].writes, ++writes, memory_order_relaxed);
		countdown = every;
	} else {
		pthread_rwlock_rdlock(&s->rw);
		if (s->a != s->b)
			m->torn = 1;
		pthread_rwlock_unlock(&s->rw);
	})

static const struct {
	const char *name;
	void *(*loop)(void *);
} variants[] = {
	{"ck-fas", ck_fas}, {"ck-fas-backoff", ck_fas_eb}, {"ck-cas", ck_cas}, {"ck-ticket", ck_ticket}, {"ck-mcs", ck_mcs},
	{"glibc-mutex", glibc_mutex}, {"glibc-robust", glibc_mutex}, {"glibc-spin", glibc_spin}, {"glibc-rwlock", glibc_rwlock},
	{"pg-tas", pg_tas}, {"pg-spinlock", pg_slock},
};

static void init(const char *name)
{
	if (!strcmp(name, "glibc-spin"))
		pthread_spin_init(&m->s.spin, PTHREAD_PROCESS_PRIVATE);
	if (!strcmp(name, "glibc-robust")) {
		pthread_mutexattr_t attr;
		pthread_mutexattr_init(&attr);
		pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
		pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
		pthread_mutex_init(&m->s.mutex, &attr);
	}
	if (!strcmp(name, "glibc-rwlock")) {
		pthread_rwlockattr_t attr;
		pthread_rwlockattr_init(&attr);
		pthread_rwlockattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
		pthread_rwlock_init(&m->s.rw, &attr);
	}
}

static long long now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static uint64_t total(int writes)
{
	uint64_t sum = 0;
	for (long id = 0; id < workers; id++)
		sum += writes ? m->done[id].writes : m->done[id].ops;
	return sum;
}

int main(int argc, char **argv)
{
	void *(*loop)(void *) = NULL;
	for (size_t i = 0; argc == 8 && i < lengthof(variants); i++)
		if (!strcmp(variants[i].name, argv[1]))
			loop = variants[i].loop;
	if (!loop || (workers = atol(argv[3])) < 1 || workers > MAX_WORKERS)
		return 2;
	think = atol(argv[5]), every = Max(1, atol(argv[6])), hold = atol(argv[7]);
	m = mmap(NULL, sizeof *m, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (m == MAP_FAILED)
		return 2;
	init(argv[1]);

	static pid_t children[MAX_WORKERS];
	for (long id = 0; id < workers; id++) {
		pthread_t thread;
		if (strcmp(argv[2], "process")) {
			if (pthread_create(&thread, NULL, loop, (void *)id))
				return 2;
		} else if ((children[id] = fork()) == 0) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			loop((void *)id);
		} else if (children[id] < 0) {
			return 2;
		}
	}
	while (m->arrived < workers)
		usleep(100);
	long long start = now();
	m->go = 1;
	do
		usleep(atoll(argv[4]) / 1000);
	while (m->started < workers || !total(0));

	// The workers are still running, so the counter is bracketed by two readings.
	int rw = loop == glibc_rwlock;
	uint64_t ops = total(0);
	long long took = now() - start;
	uint64_t before = total(rw), count = m->s.a, after = total(rw);
	int wrong = m->torn || count < before || count > after + workers;
	for (long id = 0; id < workers && children[id]; id++)
		kill(children[id], SIGKILL);
	while (wait(NULL) > 0)
		;
	printf("%llu %lld\n", (unsigned long long)ops, took);
	fflush(stdout);
	_exit(wrong);
}
