/* The keywords and built-in functions of CUDA that kernels use, for the host compiler. It precedes them. */
#include "kernel.h"

extern "C" __attribute__((visibility("default"))) Kernel standin_kernel;

typedef decltype(sizeof(0)) size_t;
#define NULL __null

#define __global__
#define __device__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__
#define __shared__ static

#define threadIdx (standin_kernel.thread_index)
#define blockIdx (standin_kernel.block_index)
#define blockDim (standin_kernel.block_size)
#define gridDim (standin_kernel.grid_size)

extern "C" {
double sqrt(double), cbrt(double), log(double), log10(double), exp(double), pow(double, double);
double sin(double), cos(double), tan(double), asin(double), acos(double), atan(double), atan2(double, double);
double sinh(double), cosh(double), tanh(double);
double rint(double);
double floor(double);
double ceil(double);
double trunc(double);
}

namespace standin
{
/* Keeps an argument out of template deduction, so that it converts as it does for CUDA's overloads. */
template <class T> struct Same {
    typedef T Type;
};

inline long long meet(unsigned mask, Meeting meeting, long long value, unsigned source_lane = 0)
{
    return standin_kernel.meet(mask == ~0U ? meeting : MEET_PARTIAL_MASK, value, source_lane);
}

template <class To, class From> To bits_as(From from)
{
    To to = 0;
    __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}

template <class T> T shuffle(unsigned mask, T value, unsigned source_lane)
{
    static_assert(sizeof(T) <= 8, "a shuffle moves at most 64 bits");
    return bits_as<T>(meet(mask, MEET_SHUFFLE, bits_as<long long>(value), source_lane));
}

template <class T, class Change> T update(T *address, Change change)
{
    T old;
    __atomic_load(address, &old, __ATOMIC_RELAXED);
    for (T next = change(old);
         !__atomic_compare_exchange(address, &old, &next, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);)
        next = change(old);
    return old;
}

template <class Argument> Argument argument_of(void (*kernel)(Argument));
} // namespace standin

inline void __syncthreads()
{
    standin_kernel.meet(MEET_BLOCK, 0, 0);
}

inline void __syncwarp(unsigned mask = ~0U)
{
    standin::meet(mask, MEET_WARP, 0);
}

#define __threadfence() __atomic_thread_fence(__ATOMIC_SEQ_CST)

template <class T> auto __shfl_sync(unsigned mask, T value, int lane)
{
    return standin::shuffle(mask, +value, (unsigned)lane % WARP_LANES);
}

template <class T> auto __shfl_xor_sync(unsigned mask, T value, int bits)
{
    return standin::shuffle(mask, +value, (threadIdx.x ^ bits) % WARP_LANES);
}

template <class T> auto __shfl_up_sync(unsigned mask, T value, unsigned delta)
{
    unsigned lane = threadIdx.x % WARP_LANES;
    return standin::shuffle(mask, +value, lane >= delta ? lane - delta : lane);
}

template <class T> auto __shfl_down_sync(unsigned mask, T value, unsigned delta)
{
    unsigned lane = threadIdx.x % WARP_LANES;
    return standin::shuffle(mask, +value, lane + delta < WARP_LANES ? lane + delta : lane);
}

#define __ballot_sync(mask, predicate) ((unsigned)standin::meet(mask, MEET_BALLOT, (int)(predicate) != 0))
#define __any_sync(mask, predicate) (__ballot_sync(mask, predicate) != 0)
#define __all_sync(mask, predicate) (__ballot_sync(mask, !(int)(predicate)) == 0)

#define STANDIN_ATOMIC(name, result)                                                                         \
    template <class T> T name(T *address, typename standin::Same<T>::Type value)                             \
    {                                                                                                        \
        return standin::update(address, [&](T old) -> T { return result; });                                 \
    }

STANDIN_ATOMIC(atomicAdd, old + value)
STANDIN_ATOMIC(atomicMax, value > old ? value : old)
STANDIN_ATOMIC(atomicOr, old | value)
STANDIN_ATOMIC(atomicXor, old ^ value)
STANDIN_ATOMIC(atomicExch, value)

template <class T>
T atomicCAS(T *address, typename standin::Same<T>::Type expected, typename standin::Same<T>::Type value)
{
    __atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
}

#define __ldg(address) (*(address))
#define __popc(value) __builtin_popcount(value)
#define __ffs(value) __builtin_ffs(value)

inline int __clz(int value)
{
    return value ? __builtin_clz(value) : 32;
}

inline int __clzll(long long value)
{
    return value ? __builtin_clzll(value) : 64;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector)
{
    unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned picked = 0;
    for (unsigned i = 0; i < 4; i++)
        picked |= (unsigned)(bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return picked;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift)
{
    return (unsigned)(((unsigned long long)high << 32 | low) >> shift % 32);
}
