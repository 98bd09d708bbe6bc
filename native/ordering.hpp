// Numbering, grouping and ranking rows. Every order here is stable: it decides tied scores.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "span.hpp"

namespace hitmiss {

// Numbers the distinct values in order of first appearance, and returns them.
template <class Value>
std::vector<int64_t> factorize(Span<const Value> values, Span<int32_t> codes) {
    require(codes.size == values.size, "lengths differ");
    std::vector<int64_t> distinct;
    int bits = 10;
    std::vector<int32_t> table(size_t{1} << bits, -1);
    const auto slot_of = [&](int64_t value) -> int32_t& {
        size_t slot = (static_cast<uint64_t>(value) * 0x9E3779B97F4A7C15ULL) >> (64 - bits);
        while (table[slot] >= 0 && distinct[table[slot]] != value) slot = (slot + 1) & (table.size() - 1);
        return table[slot];
    };
    for (size_t row = 0; row < values.size; ++row) {
        int32_t& slot = slot_of(values.data[row]);
        if (HITMISS_LIKELY(slot >= 0)) {
            codes.data[row] = slot;
            continue;
        }
        require(distinct.size() < (size_t{1} << 30), "too many distinct values");
        codes.data[row] = slot = static_cast<int32_t>(distinct.size());
        distinct.push_back(values.data[row]);
        if (distinct.size() * 4 > table.size()) {
            table.assign(size_t{1} << ++bits, -1);
            for (size_t code = 0; code < distinct.size(); ++code) slot_of(distinct[code]) = static_cast<int32_t>(code);
        }
    }
    return distinct;
}

// A counting sort of `rows` (all rows in turn, if empty) by their key, into the form of `Groups`.
inline void group_rows(Span<const int32_t> keys, Span<const int32_t> rows, Span<int32_t> grouped,
                       Span<int64_t> starts) {
    require(grouped.size <= size_t{std::numeric_limits<int32_t>::max()}, "too many rows");
    require(!starts.empty(), "no room for the starts");
    const auto row_at = [&](size_t i) { return rows.empty() ? static_cast<int32_t>(i) : rows[i]; };
    std::vector<int64_t> storage(starts.size - 1);
    const Span<int64_t> next{storage.data(), storage.size()};
    for (size_t i = 0; i < grouped.size; ++i) ++next[keys[row_at(i)]];
    starts[0] = 0;
    for (size_t group = 0; group < next.size; ++group) {
        starts[group + 1] = starts[group] + next[group];
        next[group] = starts[group];
    }
    for (size_t i = 0; i < grouped.size; ++i) {
        const int32_t row = row_at(i);
        grouped[next[keys[row]]++] = row;
    }
}

// Sorts rows by falling score. It sorts on the score rounded to 32 bits, which takes half the
// passes, and then settles the few neighbours that rounding made equal.
class ScoreSorter {
   public:
    // `tied`, unless empty, marks each row whose score equals the one before it.
    void sort(Span<int32_t> rows, Span<const double> scores, Span<uint8_t> tied = {}) {
        items_.resize(rows.size);
        for (size_t i = 0; i < rows.size; ++i) items_[i] = uint64_t{falling_key(scores[rows.data[i]])} << 32 | i;
        if (rows.size < 512) std::sort(items_.begin(), items_.end());
        else radix_sort();

        unsorted_.assign(rows.begin(), rows.end());
        for (size_t i = 0; i < rows.size; ++i) rows.data[i] = unsorted_[static_cast<uint32_t>(items_[i])];
        const auto higher = [&](int32_t a, int32_t b) { return scores.data[a] > scores.data[b]; };
        for (size_t from = 0, to; from < rows.size; from = to) {
            for (to = from + 1; to < rows.size && items_[to] >> 32 == items_[from] >> 32;) ++to;
            if (!std::is_sorted(rows.data + from, rows.data + to, higher))
                std::stable_sort(rows.data + from, rows.data + to, higher);
            if (tied.empty()) continue;
            tied[from] = 0;
            for (size_t i = from + 1; i < to; ++i) tied[i] = !higher(rows.data[i - 1], rows.data[i]);
        }
    }

   private:
    static uint32_t falling_key(double score) {
        constexpr double largest = std::numeric_limits<float>::max();
        const float rounded = static_cast<float>(std::clamp(score, -largest, largest)) + 0.0f;  // -0 is 0
        uint32_t bits;
        std::memcpy(&bits, &rounded, sizeof bits);
        return bits >> 31 ? bits : ~bits & 0x7FFFFFFF;
    }

    void radix_sort() {
        constexpr int digit_bits = 11, passes = 3;
        const auto digit = [](uint64_t item, int pass) { return item >> (32 + pass * digit_bits) & 2047; };
        std::array<std::array<uint32_t, 1 << digit_bits>, passes> next{};
        for (const uint64_t item : items_)
            for (int pass = 0; pass < passes; ++pass) ++next[pass][digit(item, pass)];
        spare_.resize(items_.size());
        for (int pass = 0; pass < passes; ++pass) {
            uint32_t start = 0;
            for (uint32_t& count : next[pass]) start += std::exchange(count, start);
            for (const uint64_t item : items_) spare_[next[pass][digit(item, pass)]++] = item;
            items_.swap(spare_);
        }
    }

    std::vector<uint64_t> items_, spare_;
    std::vector<int32_t> unsorted_;
};

// Sorts the rows of each group from `first` up to `last` by falling score, in place.
inline void rank_groups(Span<int32_t> rows, Span<const int64_t> starts, size_t first, size_t last,
                        Span<const double> scores, Span<uint8_t> tied) {
    ScoreSorter sorter;
    for (size_t group = first; group < last; ++group) {
        const size_t from = starts[group], to = starts[group + 1];
        sorter.sort(rows.slice(from, to), scores, tied.slice(from, to));
    }
}

}  // namespace hitmiss
