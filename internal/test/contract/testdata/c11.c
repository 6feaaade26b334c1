// The C11 operation that each function of arch/arm64 stands for.
#define WIDTH(bits, T) \
	T c11_LoadAcquire##bits(T *p) { return __atomic_load_n(p, __ATOMIC_ACQUIRE); } \
	T c11_LoadRelaxed##bits(T *p) { return __atomic_load_n(p, __ATOMIC_RELAXED); } \
	void c11_StoreRelease##bits(T *p, T v) { __atomic_store_n(p, v, __ATOMIC_RELEASE); } \
	void c11_StoreRelaxed##bits(T *p, T v) { __atomic_store_n(p, v, __ATOMIC_RELAXED); } \
	T c11_FetchAdd##bits(T *p, T v) { return __atomic_fetch_add(p, v, __ATOMIC_SEQ_CST); } \
	T c11_Exchange##bits(T *p, T v) { return __atomic_exchange_n(p, v, __ATOMIC_SEQ_CST); } \
	T c11_CompareExchange##bits(T *p, T old, T v) { __atomic_compare_exchange_n(p, &old, v, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); return old; } \
	int c11_AcquireTAS##bits(T *p) { return !__atomic_exchange_n(p, 1, __ATOMIC_ACQUIRE); } \
	int c11_AcquireTTAS##bits(T *p) { return !__atomic_load_n(p, __ATOMIC_RELAXED) && !__atomic_exchange_n(p, 1, __ATOMIC_ACQUIRE); } \
	int c11_AcquireCAS##bits(T *p) { T old = 0; return __atomic_compare_exchange_n(p, &old, 1, 0, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE); }

WIDTH(32, unsigned)
WIDTH(64, unsigned long)

typedef unsigned __int128 pair;
pair c11_Load128(pair *p) { return __atomic_load_n(p, __ATOMIC_SEQ_CST); }
void c11_Store128(pair *p, pair v) { __atomic_store_n(p, v, __ATOMIC_SEQ_CST); }
int c11_CompareAndSwap128(pair *p, pair old, pair v) { return __atomic_compare_exchange_n(p, &old, v, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); }

void c11_DMBISH(void) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void c11_DMBISHLD(void) { __atomic_thread_fence(__ATOMIC_ACQUIRE); }
// C11 has no fence for stores alone; this is Linux's smp_wmb.
void c11_DMBISHST(void) { __builtin_arm_dmb(10); }
