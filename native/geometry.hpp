// All that matching needs to know of boxes, masks, keypoints and rotated boxes: overlap and area.
#pragma once

#include <algorithm>
#include <limits>
#include <tuple>
#include <vector>

#include "masks.hpp"
#include "rotated.hpp"

namespace hitmiss {

struct Box {
    double left, top, right, bottom, area;
};

// What is compared, and how. Mirrored by `Kernel` in tasks/detection/geometry/shapes.py.
enum class Geometry { box, mask, keypoints, labelled_keypoints, point, quadrilateral, gaussian };

// Boxes stay in the layout they came in. Converting them would change the last bit of a width, and
// with it the side on which an IoU that lies exactly on a threshold falls.
struct Shapes {
    Geometry geometry;
    Span<const double> boxes;
    bool corners;              // x1 y1 x2 y2, else x y width height
    Span<const double> areas;  // for size ranges; optional for boxes
    // Masks, whose boxes are tight: compressed runs, where each row's start and stop, and its pixel count.
    Span<const uint8_t> text;
    Span<const int64_t> spans;
    Span<const double> pixels;
    // Keypoints: x, y and visibility of each. Rotated boxes: x and y of four corners. Points: x, y, z, radius.
    Span<const double> points, sigmas;

    bool has_keypoints() const { return geometry == Geometry::keypoints || geometry == Geometry::labelled_keypoints; }
    Quad quad(size_t row) const { return quad_at(points, 8 * row); }

    // Shapes whose reaches are apart do not overlap.
    Box reach(size_t row, double padding) const {
        return geometry < Geometry::quadrilateral ? box(row, padding) : rotated_reach(row);
    }
    HITMISS_RARE Box rotated_reach(size_t row) const {
        const Quad own = quad(row);
        const auto [left, top, right, bottom] = geometry == Geometry::gaussian ? Gaussian(own).bounds() : bounds_of(own);
        return {left, top, right, bottom, std::abs(signed_area(own))};
    }

    // `padding` is 1 where both end pixels belong to a box.
    Box box(size_t row, double padding) const {
        require(row < boxes.size / 4, "no such box");
        const double* v = boxes.data + 4 * row;
        const double right = corners ? v[2] : v[0] + v[2], bottom = corners ? v[3] : v[1] + v[3];
        const bool sides_given = !corners && padding == 0;
        return {v[0], v[1], right, bottom,
                sides_given ? v[2] * v[3] : (right - v[0] + padding) * (bottom - v[1] + padding)};
    }
    double area(size_t row) const { return areas.empty() ? box(row, 0).area : areas[row]; }
    void read_mask(size_t row, Edges& edges) const { read_runs(text.slice(spans[2 * row], spans[2 * row + 1]), edges); }
};

// COCO's object keypoint similarity. Against an object with no labelled point, it measures how far the
// predicted points lie outside a box three times as wide and high as the object's; for `labelled_keypoints` it is 0.
inline double keypoint_similarity(const Shapes& predicted, size_t row, const Shapes& truth, size_t object) {
    const size_t count = truth.sigmas.size;
    const auto given = predicted.points.slice(3 * count * row, 3 * count * (row + 1));
    const auto true_points = truth.points.slice(3 * count * object, 3 * count * (object + 1));
    size_t labelled = 0;
    for (size_t i = 0; i < count; ++i) labelled += true_points[3 * i + 2] > 0;
    if (!labelled && truth.geometry == Geometry::labelled_keypoints) return 0;
    const Box box = truth.box(object, 0);
    const double width = box.right - box.left, height = box.bottom - box.top;
    const double scale = truth.area(object) + std::numeric_limits<double>::epsilon();
    double sum = 0;
    for (size_t i = 0; i < count; ++i) {
        if (labelled && !(true_points[3 * i + 2] > 0)) continue;
        const double x = given[3 * i], y = given[3 * i + 1], spread = 2 * truth.sigmas[i];
        const double dx =
            labelled ? x - true_points[3 * i] : std::max({0.0, box.left - width - x, x - box.right - width});
        const double dy =
            labelled ? y - true_points[3 * i + 1] : std::max({0.0, box.top - height - y, y - box.bottom - height});
        sum += std::exp(-(dx * dx + dy * dy) / (spread * spread) / scale / 2);
    }
    return sum / static_cast<double>(labelled ? labelled : count);
}

// From 1 at an object's centre to a half at its rim. On the rim and beyond it is 0.
inline double nearness(const Shapes& predicted, size_t row, const Shapes& truth, size_t object) {
    const auto mark = predicted.points.slice(4 * row, 4 * row + 4), centre = truth.points.slice(4 * object, 4 * object + 4);
    double square = 0;
    for (size_t axis = 0; axis < 3; ++axis) square += (mark[axis] - centre[axis]) * (mark[axis] - centre[axis]);
    return square < centre[3] * centre[3] ? std::max(0.5, 1 - std::sqrt(square) / (2 * centre[3])) : 0;
}

// Throws after Ctrl-C. Thousands of boxes on one spot keep a single call busy for many seconds.
inline void (*stop_if_interrupted)() = [] {};

// The objects of one image, in runs (a class each, say) that are sorted from left to right. That lets a
// prediction pass over those that it cannot touch.
class Scene {
   public:
    // With `least` 0, even objects that do not overlap a prediction matter. A smaller overlap than `least` may be given
    // as 0, unless `measures_all`.
    Scene(const Shapes& predicted, const Shapes& truth, double padding, double least, bool measures_all = false)
        : predicted_(predicted),
          truth_(truth),
          padding_(padding),
          least_measured_(measures_all ? 0 : least),
          visits_all_(!(least > (truth.geometry == Geometry::gaussian ? Gaussian::negligible : 0)) ||
                      truth.has_keypoints()) {
        require(predicted.geometry == truth.geometry, "geometries differ");
    }

    struct Object {
        Box box;
        int32_t row, run;
        bool region;  // overlap with it is over the prediction's own area, not over the union
    };
    std::vector<Object> objects;

    void add(int32_t row, int32_t run, bool region) {
        const Box box = truth_.reach(row, padding_);
        require(box.left == box.left, "bad box");
        objects.push_back({box, row, run, region});
    }

    void arrange() {
        std::sort(objects.begin(), objects.end(), [](const Object& a, const Object& b) {
            return std::tie(a.run, a.box.left, a.row) < std::tie(b.run, b.box.left, b.row);
        });
        sweep_.resize(objects.size());
        for (size_t i = 0; i < objects.size(); ++i) {
            const Box& box = objects[i].box;
            const bool goes_on = i > 0 && objects[i].run == objects[i - 1].run;
            sweep_[i] = {box.left, goes_on ? std::max(box.right, sweep_[i - 1].reach) : box.right};
        }
        touched_.resize(std::max(touched_.size(), objects.size()));
        if (truth_.geometry != Geometry::mask) return;
        masks_.resize(std::max(masks_.size(), objects.size()));
        for (size_t i = 0; i < objects.size(); ++i) masks_[i].clear();
    }

    // Calls `visit(place, overlap)` for objects[first] up to objects[last], but for some that it does not overlap.
    template <class Visit>
    void overlaps(int32_t row, size_t first, size_t last, Visit visit) {
        const Box box = predicted_.reach(row, padding_);
        if (last - first > 8 && !visits_all_) narrow(first, last, box.left - padding_, box.right + padding_);
        // Which objects it touches cannot be predicted, so they are listed without a branch.
        size_t count = 0;
        for (size_t place = first; place < last; ++place) {
            const Box& other = objects[place].box;
            const double width = std::min(box.right, other.right) - std::max(box.left, other.left) + padding_;
            const double height = std::min(box.bottom, other.bottom) - std::max(box.top, other.top) + padding_;
            touched_[count] = {place, width, height};
            count += visits_all_ | (std::min(width, height) > 0);
        }
        if ((work_ += (last - first) * (truth_.geometry == Geometry::box ? 1 : 64)) > work_between_stops) {
            work_ = 0;
            stop_if_interrupted();
        }
        for (size_t i = 0; i < count; ++i) {
            const auto [place, width, height] = touched_[i];
            const bool touches = std::min(width, height) > 0;
            if (truth_.geometry != Geometry::box) visit(place, shape_overlap(row, place, touches ? width * height : -1, box.area));
            else visit(place, touches ? share(place, width * height, box.area, objects[place].box.area) : 0);
        }
    }

   private:
    struct Sweep {
        double left, reach;  // the object's left edge, and the rightmost edge in its run so far
    };
    struct Touched {
        size_t place;
        double width, height;
    };

    // Leaves out objects wholly to the left or right. The two binary searches have no branches, and run side by side
    // so that each fills the other's waits for memory.
    void narrow(size_t& first, size_t& last, double left, double right) const {
        const Sweep *from = sweep_.data() + first, *to = from;
        for (size_t count = last - first; count > 1; count -= count / 2) {
            const size_t half = count / 2;
            from += half & -size_t(from[half - 1].reach < left);
            to += half & -size_t(to[half - 1].left <= right);
        }
        first = from - sweep_.data() + (from->reach < left);
        last = to - sweep_.data() + (to->left <= right);
    }

    double share(size_t place, double shared, double own, double other) const {
        return shared / (objects[place].region ? own : own + other - shared);
    }

    // `room` is the area that the two reaches share, or -1 if they are apart.
    HITMISS_RARE double shape_overlap(int32_t row, size_t place, double room, double area) {
        const Object& object = objects[place];
        if (truth_.has_keypoints()) return keypoint_similarity(predicted_, row, truth_, object.row);
        if (truth_.geometry == Geometry::gaussian && !object.region)
            return prob_iou(Gaussian(predicted_.quad(row)), Gaussian(truth_.quad(object.row)));
        if (room < 0) return 0;
        if (truth_.geometry == Geometry::mask) return mask_overlap(row, place, room);
        if (truth_.geometry == Geometry::point) return nearness(predicted_, row, truth_, object.row);
        const double shared = shared_area(predicted_.quad(row), truth_.quad(object.row));
        return shared > 0 ? share(place, shared, area, object.box.area) : 0;
    }

    double mask_overlap(int32_t row, size_t place, double room) {
        const double own = predicted_.pixels[row], other = truth_.pixels[objects[place].row];
        if (share(place, std::min({own, other, room}), own, other) < least_measured_) return 0;
        if (row != row_read_) predicted_.read_mask(row_read_ = row, mask_);
        if (masks_[place].empty()) truth_.read_mask(objects[place].row, masks_[place]);
        const double shared = shared_pixels(mask_, masks_[place]);
        return shared > 0 ? share(place, shared, own, other) : 0;
    }

    static constexpr size_t work_between_stops = 1 << 22;  // pairs of boxes: some tens of milliseconds
    size_t work_ = 0;
    const Shapes &predicted_, &truth_;
    const double padding_, least_measured_;
    const bool visits_all_;
    std::vector<Sweep> sweep_;  // beside `objects`
    std::vector<Touched> touched_;
    std::vector<Edges> masks_;  // beside `objects`, read on first use
    Edges mask_;
    int32_t row_read_ = -1;
};

using Pairs = std::tuple<std::vector<int32_t>, std::vector<int32_t>, std::vector<double>>;

// Every pair in one image whose overlap is at least `least`, whatever their classes; at `most` the best so many
// for each of the first side, which bounds the memory where thousands of boxes lie on one spot.
inline Pairs overlapping_pairs(const Shapes& first, const Groups& first_by_image, const Shapes& second,
                               const Groups& second_by_image, double padding, double least, size_t most) {
    Pairs pairs;
    auto& [first_rows, second_rows, overlaps] = pairs;
    Scene scene(first, second, padding, least);
    std::vector<std::pair<double, int32_t>> found;
    for (size_t image = 0; image + 1 < first_by_image.starts.size; ++image) {
        scene.objects.clear();
        for (const int32_t row : second_by_image[image]) scene.add(row, 0, false);
        scene.arrange();
        for (const int32_t row : first_by_image[image]) {
            found.clear();
            scene.overlaps(row, 0, scene.objects.size(), [&](size_t place, double overlap) {
                if (overlap >= least) found.emplace_back(-overlap, scene.objects[place].row);
            });
            const size_t kept = std::min(most, found.size());
            std::partial_sort(found.begin(), found.begin() + kept, found.end());
            for (size_t i = 0; i < kept; ++i) {
                first_rows.push_back(row);
                second_rows.push_back(found[i].second);
                overlaps.push_back(-found[i].first);
            }
        }
    }
    return pairs;
}

}  // namespace hitmiss
