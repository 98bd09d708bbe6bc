// Masks as COCO's run lengths, which count pixels down each column in turn. No mask becomes a bitmap.
#pragma once

#include <algorithm>
#include <cmath>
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
    explicit RunWriter(Text& text) : text_(text) {}

    void add(int64_t run) {
        int64_t value = count_++ > 2 ? run - before_last_ : run;
        before_last_ = last_, last_ = run;
        for (bool more = true; more;) {
            const int bits = value & 31;
            value >>= 5;
            more = value != (bits & 16 ? -1 : 0);
            text_.push_back(static_cast<uint8_t>(48 + bits + (more ? 32 : 0)));
        }
    }

   private:
    Text& text_;
    int64_t count_ = 0, last_ = 0, before_last_ = 0;
};

// Returns how many pixels the runs cover, or -1 if the text is malformed.
inline int64_t read_runs(Span<const uint8_t> text, Edges& edges) {
    edges.resize(text.size + 1);
    size_t count = 0;
    int64_t at = 0, last = 0, before_last = 0;
    for (const uint8_t* next = text.begin(); next < text.end();) {
        uint64_t bits = 0;
        unsigned letter, shift = 0;
        do {
            if (next == text.end() || shift > 35 || (letter = *next++ - 48u) > 63) return edges.clear(), -1;
            bits |= uint64_t{letter & 31} << shift;
            shift += 5;
        } while (letter & 32);
        const int64_t run = static_cast<int64_t>(bits) - (static_cast<int64_t>(letter & 16) << (shift - 4)) +
                            (count > 2 ? before_last : 0);
        if (run < 0 || (at += run) > most_pixels) return edges.clear(), -1;
        before_last = last, last = run;
        edges[count++] = static_cast<uint32_t>(at);
    }
    edges.resize(count & ~size_t{1});
    return at;
}

inline uint32_t shared_pixels(const Edges& a, const Edges& b) {
    uint32_t shared = 0;
    for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
        const uint32_t start = std::max(a[i], b[j]), stop = std::min(a[i + 1], b[j + 1]);
        shared += stop > start ? stop - start : 0;
        const bool a_ends_first = a[i + 1] <= b[j + 1];
        i += 2 * a_ends_first, j += 2 * !a_ends_first;
    }
    return shared;
}

// Fills in the pixel count and the tight box (x, y, width, height) of each mask from `first` up to `last`.
// The count is NaN for runs that are malformed, or do not cover exactly sizes[row] = (height, width).
inline void measure_masks(Span<const uint8_t> text, Span<const int64_t> spans, Span<const int64_t> sizes,
                          Span<double> pixels, Span<double> boxes, size_t first, size_t last) {
    Edges edges;
    for (size_t row = first; row < last; ++row) {
        const int64_t rows = sizes[2 * row], columns = sizes[2 * row + 1];
        const int64_t covered = read_runs(text.slice(spans[2 * row], spans[2 * row + 1]), edges);
        const bool fits = rows > 0 && columns > 0 && covered % rows == 0 && covered / rows == columns;
        const uint32_t height = static_cast<uint32_t>(rows);
        uint32_t count = 0, left = 0, top = height, bottom = 0, column = 0, column_start = 0;
        for (size_t i = 0; fits && i < edges.size(); i += 2) {
            const uint32_t start = edges[i], stop = edges[i + 1];
            if (start == stop) continue;
            // The next run is nearly always in the next column, which spares a division.
            if (start - column_start >= height) column_start += height, ++column;
            if (start - column_start >= height) column = start / height, column_start = column * height;
            if (count == 0) left = column;
            count += stop - start;
            const bool wraps = stop - column_start > height;
            top = wraps ? 0 : std::min(top, start - column_start);
            bottom = wraps ? height : std::max(bottom, stop - column_start);
            if (wraps) column = (stop - 1) / height, column_start = column * height;
        }
        pixels[row] = fits ? count : std::nan("");
        const Span<double> box = boxes.slice(4 * row, 4 * row + 4);
        box[0] = left, box[1] = count ? top : 0, box[2] = count ? column + 1 - left : 0,
        box[3] = count ? bottom - top : 0;
    }
}

}  // namespace hitmiss
