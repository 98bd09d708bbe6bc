// Polygons to runs, pixel for pixel as pycocotools draws them.
//
// There an outline is traced on a grid five times finer, and the mask switches on or off wherever the
// trace passes the middle of a pixel column. Here only those passages are computed.
#pragma once

#include <numeric>
#include <tuple>
#include <utility>

#include "masks.hpp"

namespace hitmiss {

// Mirrored in tasks/detection/geometry/shapes.py. The second bounds the time and memory that one outline can take.
constexpr double farthest_point = 1e8;
constexpr size_t most_passages = size_t{1} << 24;

class Rasteriser {
   public:
    void start(int64_t height, int64_t width) {
        require(height > 0 && width > 0 && height <= most_pixels / width, "bad image size");
        height_ = height, width_ = width, polygons_ = 0;
        stretches_.clear();
    }

    void add_polygon(Span<const double> points) {
        switch_count_ = 0, left_ = width_, right_ = 0;
        const size_t count = points.size / 2;
        for (size_t i = 0; i < count; ++i) {
            const size_t next = i + 1 < count ? i + 1 : 0;
            trace(fine(points[2 * i]), fine(points[2 * i + 1]), fine(points[2 * next]), fine(points[2 * next + 1]));
        }
        sort_switches();
        if (switches_.size() % 2) switches_.push_back(static_cast<uint32_t>(height_ * width_));
        size_t kept = stretches_.size();
        stretches_.resize(kept + switches_.size() / 2);
        for (size_t i = 0; i < switches_.size(); i += 2) {
            stretches_[kept] = {switches_[i], switches_[i + 1]};
            kept += switches_[i] < switches_[i + 1];
        }
        stretches_.resize(kept);
        ++polygons_;
    }

    // Writes the union of the polygons.
    void finish(Text& text) {
        if (polygons_ > 1) std::sort(stretches_.begin(), stretches_.end());
        append_runs(text, 2 * stretches_.size() + 1, [&](RunWriter& writer) {
            int64_t written = 0;
            for (const auto *next = stretches_.data(), *end = next + stretches_.size(); next < end;) {
                auto [start, stop] = *next;
                while (++next < end && next->first <= stop) stop = std::max(stop, next->second);
                writer.add(start - written);
                writer.add(stop - start);
                written = stop;
            }
            if (written < height_ * width_) writer.add(height_ * width_ - written);
        });
    }

   private:
    struct Passage {
        uint32_t column, pixel;
    };

    static int64_t fine(double coordinate) {
        require(std::abs(coordinate) <= farthest_point, "bad point");
        return static_cast<int64_t>(5 * coordinate + 0.5);
    }

    // They come as a few runs from left to right, with two or so in each column. Counting them into columns leaves
    // them nearly sorted, and takes a fraction of the time of a comparison sort.
    void sort_switches() {
        switches_.resize(switch_count_);
        if (switches_.empty()) return;
        const Span<const Passage> passages{passages_.data(), switch_count_};
        places_.assign(right_ - left_ + 1, 0);
        for (const Passage& one : passages) ++places_[one.column - left_ + 1];
        std::partial_sum(places_.begin(), places_.end(), places_.begin());
        for (const Passage& one : passages) switches_[places_[one.column - left_]++] = one.pixel;
        uint32_t* from = switches_.data();
        for (size_t column = 0; column + 1 < places_.size(); ++column) {
            uint32_t* to = switches_.data() + places_[column];
            if (to - from == 2) std::tie(from[0], from[1]) = std::minmax({from[0], from[1]});
            else std::sort(from, to);
            from = to;
        }
    }

    // The middle of column c lies between the fine positions 5c + 2 and 5c + 3.
    void trace(int64_t x0, int64_t y0, int64_t x1, int64_t y1) {
        const int64_t across = std::abs(x1 - x0), down = std::abs(y1 - y0), rightmost = std::max(x0, x1);
        const int64_t first_column = std::max<int64_t>(0, (std::min(x0, x1) + 2) / 5);
        const bool steep = across < down;
        if (steep ? y0 > y1 : x0 > x1) std::swap(x0, x1), std::swap(y0, y1);
        if (across == 0) return;
        const double slope = steep ? static_cast<double>(x1 - x0) / down : static_cast<double>(y1 - y0) / across;
        const auto at = [&](int64_t step) { return static_cast<int64_t>((steep ? x0 : y0) + slope * step + 0.5); };
        const int64_t count = std::min(width_, (rightmost + 2) / 5) - first_column, height = height_;
        if (count <= 0) return;
        if (switch_count_ + count + stretches_.size() > most_passages) throw std::length_error("too intricate");
        if (passages_.size() < switch_count_ + count) passages_.resize(2 * (switch_count_ + count));
        const double steps_per_column = steep ? 1 / slope : 0;
        const auto steep_row = [&](int64_t before) {
            const auto has_passed = [&](int64_t step) { return (at(step) > before) == (slope > 0); };
            int64_t step = std::clamp(static_cast<int64_t>((before + 0.5 - x0) * steps_per_column), int64_t{0}, down - 1);
            while (step > 0 && has_passed(step)) --step;
            while (step < down - 1 && !has_passed(step + 1)) ++step;
            return y0 + step;
        };
        Passage* out = &passages_[switch_count_];
        for (int64_t column = first_column; column < first_column + count; ++column) {
            // Of the trace's rows on both sides of the middle, the upper one counts.
            const int64_t before = 5 * column + 2, fine_row = steep ? steep_row(before) : at(before - x0 + (slope < 0));
            const uint64_t row = static_cast<uint64_t>(std::clamp(fine_row + 2, int64_t{0}, 5 * height)) / 5;
            *out++ = {static_cast<uint32_t>(column), static_cast<uint32_t>(column * height + row)};
        }
        switch_count_ += count;
        left_ = std::min(left_, first_column), right_ = std::max(right_, first_column + count);
    }

    int64_t height_ = 0, width_ = 0, polygons_ = 0;
    // Of the polygon in hand.
    size_t switch_count_ = 0;
    int64_t left_ = 0, right_ = 0;
    std::vector<Passage> passages_;
    std::vector<uint32_t> places_;  // where each column's switches go
    Edges switches_;
    std::vector<std::pair<uint32_t, uint32_t>> stretches_;
};

// The compressed runs of each row from `first` up to `last`, and each one's length; -1 if it is too intricate.
// A row's polygons lie between two of `row_starts`, and a polygon's numbers between two of `polygon_starts`.
inline std::tuple<Text, std::vector<int64_t>> draw_polygons(Span<const double> points,
                                                            Span<const int64_t> polygon_starts,
                                                            Span<const int64_t> row_starts, Span<const int64_t> sizes,
                                                            size_t first, size_t last) {
    Text text;
    std::vector<int64_t> lengths;
    Rasteriser rasteriser;
    for (size_t row = first; row < last; ++row) {
        const size_t written = text.size(), from = row_starts[row], to = row_starts[row + 1];
        try {
            if (from < to) rasteriser.start(sizes[2 * row], sizes[2 * row + 1]);
            for (size_t polygon = from; polygon < to; ++polygon)
                rasteriser.add_polygon(points.slice(polygon_starts[polygon], polygon_starts[polygon + 1]));
            if (from < to) rasteriser.finish(text);
            lengths.push_back(static_cast<int64_t>(text.size() - written));
        } catch (const std::length_error&) {
            lengths.resize(last - first, -1);
            break;
        }
    }
    return {std::move(text), std::move(lengths)};
}

}  // namespace hitmiss
