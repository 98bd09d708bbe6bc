// The geometry of boxes: overlap and area.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "span.hpp"

namespace hitmiss {

struct Box {
    double left, top, right, bottom, area;
};

// Boxes stay in the layout they came in. Converting them would change the last bit of a width, and
// with it the side on which an IoU that lies exactly on a threshold falls.
struct Boxes {
    Span<const double> values;
    bool corners;  // x1 y1 x2 y2, else x y width height

    // `padding` is 1 where both end pixels belong to a box.
    Box at(size_t row, double padding) const {
        require(row < values.size / 4, "no such box");
        const double* v = values.data + 4 * row;
        const double right = corners ? v[2] : v[0] + v[2], bottom = corners ? v[3] : v[1] + v[3];
        const bool sides_given = !corners && padding == 0;
        return {v[0], v[1], right, bottom,
                sides_given ? v[2] * v[3] : (right - v[0] + padding) * (bottom - v[1] + padding)};
    }
};

// Intersection over union or, against a region, over the prediction's own area.
inline double overlap(const Box& prediction, const Box& object, double padding, bool region) {
    const double width = std::min(prediction.right, object.right) - std::max(prediction.left, object.left) + padding;
    const double height = std::min(prediction.bottom, object.bottom) - std::max(prediction.top, object.top) + padding;
    if (!(std::min(width, height) > 0)) return 0;
    const double shared = width * height;
    return shared / (region ? prediction.area : prediction.area + object.area - shared);
}

using Pairs = std::tuple<std::vector<int32_t>, std::vector<int32_t>, std::vector<double>>;

// Every pair of boxes in one image whose IoU is at least `least`, whatever their classes.
inline Pairs overlapping_pairs(const Boxes& first, const Groups& first_by_image, const Boxes& second,
                               const Groups& second_by_image, double padding, double least) {
    Pairs pairs;
    auto& [first_rows, second_rows, overlaps] = pairs;
    std::vector<Box> others;
    for (size_t image = 0; image + 1 < first_by_image.starts.size; ++image) {
        const auto other_rows = second_by_image[image];
        others.clear();
        for (const int32_t row : other_rows) others.push_back(second.at(row, padding));
        for (const int32_t row : first_by_image[image]) {
            const Box box = first.at(row, padding);
            for (size_t i = 0; i < others.size(); ++i) {
                const double iou = overlap(box, others[i], padding, false);
                if (!(iou >= least)) continue;
                first_rows.push_back(row);
                second_rows.push_back(other_rows[i]);
                overlaps.push_back(iou);
            }
        }
    }
    return pairs;
}

}  // namespace hitmiss
