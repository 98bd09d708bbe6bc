// Sorts scores in place, carrying one value along with each if asked.
//
// NumPy's sort cannot carry weights, and its AVX-512 code is several times slower than this on
// AMD's Zen 4. Large runs are halved until they fit the cache, and then radix-sorted there.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

#include "span.hpp"

namespace hitmiss {

constexpr size_t cache_sized_run = size_t{1} << 16;

// An unsigned number that orders as the score does.
template <class Score>
auto rising_key(Score score) {
    using Key = std::conditional_t<sizeof(Score) == 8, uint64_t, uint32_t>;
    constexpr int top = 8 * sizeof(Key) - 1;
    Key bits;
    std::memcpy(&bits, &score, sizeof bits);
    const Key flip = std::is_floating_point_v<Score> ? Key{0} - (bits >> top) : 0;
    return static_cast<Key>(bits ^ (flip | Key{1} << top));
}

inline int bit_width(uint64_t value) {
    int width = 0;
    for (; value; value >>= 1) ++width;
    return width;
}

template <class Score, bool carrying>
class Sorter {
   public:
    struct Run {
        Score* scores;
        int64_t* carried;
        size_t size;

        Run part(size_t from, size_t to) const {
            return {scores + from, carrying ? carried + from : nullptr, to - from};
        }
        void put(size_t at, const Run& source, size_t from) const {
            scores[at] = source.scores[from];
            if constexpr (carrying) carried[at] = source.carried[from];
        }
        void swap(size_t a, size_t b) const {
            std::swap(scores[a], scores[b]);
            if constexpr (carrying) std::swap(carried[a], carried[b]);
        }
    };

    // Moves the lower half or so to the front and returns its size; the whole size if all are equal.
    static size_t halve(const Run& run) {
        if (run.size == 0) return 0;
        std::array<Score, 127> sample;
        for (size_t i = 0; i < sample.size(); ++i) sample[i] = run.scores[(2 * i + 1) * run.size / (2 * sample.size())];
        const auto middle = sample.begin() + sample.size() / 2;
        std::nth_element(sample.begin(), middle, sample.end(),
                         [](Score a, Score b) { return rising_key(a) < rising_key(b); });
        const Score pivot = *middle;
        const size_t lower = partition(run, [=](Score score) { return score < pivot; });
        return lower > 0 ? lower : partition(run, [=](Score score) { return !(score > pivot); });
    }

    void sort(Run run) {
        while (run.size > cache_sized_run) {
            const size_t lower = halve(run);
            if (lower == run.size) return;
            Run smaller = run.part(0, lower), larger = run.part(lower, run.size);
            if (smaller.size > larger.size) std::swap(smaller, larger);
            sort(smaller);
            run = larger;
        }
        radix_sort(run);
    }

   private:
    template <class IsLower>
    static size_t partition(const Run run, IsLower is_lower) {
        size_t lower = 0;
        for (size_t i = 0; i < run.size; ++i) {
            const bool moves = is_lower(run.scores[i]);
            run.swap(i, lower);
            lower += moves;
        }
        return lower;
    }

    static void insertion_sort(const Run run) {
        for (size_t i = 1; i < run.size; ++i)
            for (size_t at = i; at > 0 && run.scores[at] < run.scores[at - 1]; --at) run.swap(at, at - 1);
    }

    // Two passes order the run by the leading bits of its own span of keys. They are enough to
    // tell nearly all scores apart; neighbours that share them and are out of order go round again.
    void radix_sort(const Run run) {
        if (run.size <= 24) return insertion_sort(run);
        auto lowest = rising_key(run.scores[0]), highest = lowest;
        for (size_t i = 1; i < run.size; ++i) {
            lowest = std::min(lowest, rising_key(run.scores[i]));
            highest = std::max(highest, rising_key(run.scores[i]));
        }
        if (lowest == highest) return;
        const int bits = std::min(11, bit_width(run.size) / 2 + 4);
        const int shift = std::max(0, bit_width(highest - lowest) - 2 * bits);
        const uint32_t mask = (1u << bits) - 1;
        const auto lead = [=](Score score) { return static_cast<uint32_t>((rising_key(score) - lowest) >> shift); };

        uint32_t *low = counts_.data(), *high = low + mask + 1;
        std::fill(low, high + mask + 1, 0);
        for (size_t i = 0; i < run.size; ++i) {
            const uint32_t digits = lead(run.scores[i]);
            ++low[digits & mask];
            ++high[digits >> bits];
        }
        for (uint32_t digit = 0, low_start = 0, high_start = 0; digit <= mask; ++digit) {
            low_start += std::exchange(low[digit], low_start);
            high_start += std::exchange(high[digit], high_start);
        }
        spare_scores_.resize(std::max(spare_scores_.size(), run.size));
        if constexpr (carrying) spare_carried_.resize(spare_scores_.size());
        const Run spare{spare_scores_.data(), spare_carried_.data(), run.size};
        for (size_t i = 0; i < run.size; ++i) spare.put(low[lead(run.scores[i]) & mask]++, run, i);
        for (size_t i = 0; i < run.size; ++i) run.put(high[lead(spare.scores[i]) >> bits]++, spare, i);

        for (size_t i = 1; i < run.size; ++i) {
            if (!(run.scores[i] < run.scores[i - 1])) continue;
            const uint32_t digits = lead(run.scores[i]);
            size_t from = i - 1;
            while (from > 0 && lead(run.scores[from - 1]) == digits) --from;
            while (i + 1 < run.size && lead(run.scores[i + 1]) == digits) ++i;
            radix_sort(run.part(from, i + 1));
        }
    }

    std::array<uint32_t, 2 << 11> counts_;
    std::vector<Score> spare_scores_;
    std::vector<int64_t> spare_carried_;
};

// `carried` holds eight bytes for each score, or nothing.
template <class Score>
size_t halve_scores(Span<Score> scores, Span<int64_t> carried) {
    if (carried.empty()) return Sorter<Score, false>::halve({scores.data, nullptr, scores.size});
    require(carried.size == scores.size, "lengths differ");
    return Sorter<Score, true>::halve({scores.data, carried.data, scores.size});
}

template <class Score>
void sort_scores(Span<Score> scores, Span<int64_t> carried) {
    if (carried.empty()) return Sorter<Score, false>().sort({scores.data, nullptr, scores.size});
    require(carried.size == scores.size, "lengths differ");
    Sorter<Score, true>().sort({scores.data, carried.data, scores.size});
}

}  // namespace hitmiss
