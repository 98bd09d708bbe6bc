// The one way that native code sees an array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

// Compiles a function twice, and picks by the processor at run time. Both give the same bits, since
// neither reorders nor fuses arithmetic. ThreadSanitizer cannot start a program that does this.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define HITMISS_VECTORISED __attribute__((target_clones("avx2", "default"), flatten))
#else
#define HITMISS_VECTORISED
#endif

#ifdef __GNUC__
#define HITMISS_FLATTENED __attribute__((flatten))
#define HITMISS_RARE __attribute__((noinline))
#define HITMISS_LIKELY(condition) __builtin_expect(condition, 1)
#else
#define HITMISS_FLATTENED
#define HITMISS_RARE
#define HITMISS_LIKELY(condition) (condition)
#endif

namespace hitmiss {

using std::int32_t;
using std::int64_t;
using std::size_t;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

[[noreturn]] inline void refuse(const char* what) { throw std::invalid_argument(what); }

inline void require(bool holds, const char* what) {
    if (!holds) refuse(what);
}

inline void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
    __builtin_prefetch(address);
#endif
}

// Indexing is checked, so that no array from Python can crash the process. A loop that has
// checked its bounds once goes through `data`.
template <class T>
struct Span {
    T* data = nullptr;
    size_t size = 0;

    T& operator[](size_t index) const {
        if (index >= size) refuse("index out of range");
        return data[index];
    }
    Span slice(size_t from, size_t to) const {
        require(from <= to && to <= size, "slice out of range");
        return {data + from, to - from};
    }
    bool empty() const { return size == 0; }
    T* begin() const { return data; }
    T* end() const { return data + size; }
};

// Rows in groups: those of group g are rows[starts[g]] up to rows[starts[g + 1]].
struct Groups {
    Span<const int32_t> rows;
    Span<const int64_t> starts;

    Span<const int32_t> operator[](size_t group) const { return rows.slice(starts[group], starts[group + 1]); }
};

}  // namespace hitmiss
