// Masks as COCO's run lengths, which count pixels down each column in turn. No mask becomes a bitmap.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "span.hpp"

namespace hitmiss {

// The pixels at which a mask starts and stops in turn, rising; there are evenly many.
using Edges = std::vector<uint32_t>;
using Text = std::vector<uint8_t>;

constexpr int64_t most_pixels = int64_t{1} << 31;

// COCO's compressed form: five bits to a letter, with a sixth that says "more", and from the fourth
// run on, the difference from the run before the last.
class RunWriter {
   public:
    static constexpr size_t most_letters = 8;  // of one run

    // There must be room for every run that is added.
    explicit RunWriter(uint8_t* out) : out_(out) {}
    uint8_t* end() const { return out_; }

    void add(int64_t run) {
        int64_t value = run - before_last_;
        before_last_ = count_++ > 1 ? last_ : 0, last_ = run;
        for (; value < -16 || value >= 16; value >>= 5) *out_++ = static_cast<uint8_t>(48 + 32 + (value & 31));
        *out_++ = static_cast<uint8_t>(48 + (value & 31));
    }

   private:
    uint8_t* out_;
    int64_t count_ = 0, last_ = 0, before_last_ = 0;
};

// Appends the runs that `write` gives its `RunWriter`, which are at `most` so many.
template <class Write>
inline void append_runs(Text& text, size_t most, Write write) {
    const size_t written = text.size();
    text.resize(written + most * RunWriter::most_letters);
    RunWriter writer(text.data() + written);
    write(writer);
    text.resize(writer.end() - text.data());
}

inline void compress_runs(Span<const int64_t> runs, Text& text) {
    append_runs(text, runs.size, [&](RunWriter& writer) {
        for (const int64_t run : runs) writer.add(std::clamp(run, int64_t{-1}, most_pixels + 1));
    });
}

// With where its letters end. Malformed ones give a difference that no run survives.
inline std::pair<uint64_t, const uint8_t*> read_long_difference(const uint8_t* next, const uint8_t* end) {
    uint64_t bits = 0;
    for (unsigned shift = 0, letter; next < end && shift <= 35 && (letter = *next++ - 48u) < 64; shift += 5) {
        bits |= uint64_t{letter & 31} << shift;
        if (letter < 32) return {bits - (uint64_t{letter & 16} << (shift + 1)), next};
    }
    return {uint64_t{1} << 62, end};
}

// Calls `visit(start, stop)` for each stretch of a mask, which may be empty. Returns how many pixels the runs cover, or
// -1 if the text is malformed.
template <class Visit>
inline int64_t visit_stretches(Span<const uint8_t> text, Visit visit) {
    const uint8_t *next = text.begin(), *const end = text.end();
    // A negative run wraps around, and shows in `every_run` as a huge one.
    uint64_t at = 0, every_run = 0;
    // Adds the next difference to a run, and that to `at`.
    const auto advance = [&](uint64_t& run) {
        // Nearly every difference takes a single letter.
        if (const uint64_t letter = *next - uint64_t{48}; HITMISS_LIKELY(letter < 32)) run += (letter ^ 16) - 16, ++next;
        else {
            const auto [difference, after] = read_long_difference(next, end);
            run += difference, next = after;
        }
        at += run, every_run |= run;
    };
    uint64_t first_gap = 0, gap = 0, length = 0;
    if (next < end) advance(first_gap);
    while (next < end) {
        const uint64_t start = at;
        advance(length);
        visit(static_cast<uint32_t>(start), static_cast<uint32_t>(at));
        if (next < end) advance(gap);
    }
    return every_run >> 32 || at > most_pixels ? -1 : static_cast<int64_t>(at);
}

// Returns the same as `visit_stretches`.
inline int64_t read_runs(Span<const uint8_t> text, Edges& edges) {
    edges.resize(text.size);
    uint32_t* out = edges.data();
    const int64_t covered = visit_stretches(text, [&](uint32_t start, uint32_t stop) { *out++ = start, *out++ = stop; });
    edges.resize(covered < 0 ? 0 : out - edges.data());
    return covered;
}

inline uint32_t shared_pixels(const Edges& first, const Edges& second) {
    uint32_t shared = 0;
    const uint32_t *a = first.data(), *a_end = a + first.size(), *b = second.data(), *b_end = b + second.size();
    while (a < a_end && b < b_end) {
        const uint32_t start = std::max(a[0], b[0]), stop = std::min(a[1], b[1]);
        shared += std::max(start, stop) - start;
        // Mostly each has one stretch in a column, and both go on to the next.
        if (a + 2 < a_end && b + 2 < b_end && a[1] <= b[2] && b[1] <= a[2]) a += 2, b += 2;
        else if (a[1] <= b[1]) a += 2;
        else b += 2;
    }
    return shared;
}

struct Extent {
    int64_t covered;
    uint32_t pixels, left, top, right, bottom;
};

// On its own, the loop keeps all that it counts in registers.
HITMISS_RARE inline Extent extent_of(Span<const uint8_t> text, uint32_t height) {
    // The column is kept as its first pixel, and starts where no stretch can lie in the next one.
    uint32_t pixels = 0, leftmost = 0, top = height, bottom = 0, column = most_pixels - height;
    const int64_t covered = visit_stretches(text, [&](uint32_t start, uint32_t stop) {
        uint32_t from = start - (column + height), to = stop - (column + height);
        // A stretch nearly always lies within the next column, which spares the divisions.
        if (HITMISS_LIKELY(from < to && to <= height)) column += height;
        else if (start == stop) return;
        else {
            if (pixels == 0) leftmost = start;
            column = (stop - 1) - (stop - 1) % height;
            from = start < column ? 0 : start - column, to = start < column ? height : stop - column;
        }
        pixels += stop - start, top = std::min(top, from), bottom = std::max(bottom, to);
    });
    if (pixels == 0) return {covered, 0, 0, 0, 0, 0};
    return {covered, pixels, leftmost / height, top, column / height + 1, bottom};
}

// Fills in the pixel count and the tight box (x, y, width, height) of each mask from `first` up to `last`.
// The count is NaN for runs that are malformed, or do not cover exactly sizes[row] = (height, width).
inline void measure_masks(Span<const uint8_t> text, Span<const int64_t> spans, Span<const int64_t> sizes,
                          Span<double> pixels, Span<double> boxes, size_t first, size_t last) {
    for (size_t row = first; row < last; ++row) {
        const int64_t rows = sizes[2 * row], columns = sizes[2 * row + 1];
        const auto height = static_cast<uint32_t>(std::clamp(rows, int64_t{1}, most_pixels));
        const Extent mask = extent_of(text.slice(spans[2 * row], spans[2 * row + 1]), height);
        const bool fits = rows > 0 && columns > 0 && mask.covered % rows == 0 && mask.covered / rows == columns;
        pixels[row] = fits ? mask.pixels : std::nan("");
        const Span<double> box = boxes.slice(4 * row, 4 * row + 4);
        box[0] = mask.left, box[1] = mask.top, box[2] = mask.right - mask.left, box[3] = mask.bottom - mask.top;
    }
}

}  // namespace hitmiss
