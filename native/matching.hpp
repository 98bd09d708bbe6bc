// Matching predictions to objects, for all IoU thresholds and size ranges at once.
//
// A lane is one pair of a size range and a threshold: bit (range * thresholds + threshold) of a
// 64-bit word. A prediction is settled in every lane by a few operations on such words.
#pragma once

#include <vector>

#include "geometry.hpp"
#include "ordering.hpp"

namespace hitmiss {

// What a protocol makes of an object; mirrored in tasks/detection/eligibility.py.
enum Role : uint8_t {
    uncounted = 1,  // need not be found, and excuses a prediction that takes it
    reusable = 2,   // can be taken many times
    region = 4,     // overlap is measured over the prediction's area, and it is a last resort
    group = 8,      // a region that gives one hit, and then excuses
    absent = 16,    // as if it were not there
};

struct Objects {
    Shapes shapes;
    Groups by_image;
    Span<const int32_t> labels;
    Span<const double> areas;
    Span<const uint8_t> roles;
};

struct Predictions {
    Shapes shapes;
    Groups by_image;
    Span<const int32_t> labels;
    Span<const double> scores;
};

struct MatchRules {
    Span<const double> thresholds;
    Span<const double> size_ranges;  // pairs of inclusive bounds
    double padding;
    bool try_next, last_wins_tie, rank_per_class;
};

// One entry for each prediction, in the input's order.
struct Outcomes {
    Span<uint64_t> claims;   // pairs of words: the lanes where it hit, and where it was excused
    Span<uint8_t> outside;   // the size ranges that it lies outside
    Span<int32_t> ranks;     // its place by score among those that share a cap
    Span<int32_t> partners;  // optional: the object that it took in lane 0, or -1
    Span<double> overlaps;   // optional: the overlap with that object, or else its best
};

class Matcher {
   public:
    Matcher(const Objects& objects, const Predictions& predictions, const MatchRules& rules, size_t class_count,
            const Outcomes& out)
        : objects_(objects),
          predictions_(predictions),
          rules_(rules),
          out_(out),
          class_storage_(class_count),
          classes_{class_storage_.data(), class_count},
          ranges_(rules.size_ranges.size / 2),
          least_overlap_(
              rules.thresholds.empty() ? 0 : *std::min_element(rules.thresholds.begin(), rules.thresholds.end())),
          scene_(predictions.shapes, objects.shapes, rules.padding, least_overlap_, !out.overlaps.empty()) {
        const size_t thresholds = rules.thresholds.size;
        require(thresholds > 0 && ranges_ > 0 && ranges_ <= 8 && thresholds * ranges_ <= 64, "bad number of lanes");
        for (size_t range = 0; range < ranges_; ++range) {
            first_lanes_ |= uint64_t{1} << range * thresholds;
            range_lanes_[range] = ~uint64_t{0} >> (64 - thresholds) << range * thresholds;
        }
    }

    void match_image(size_t image) {
        load_targets(image);
        const auto rows = predictions_.by_image[image];
        ranked_.assign(rows.begin(), rows.end());
        const auto higher = [&](int32_t a, int32_t b) { return predictions_.scores[a] > predictions_.scores[b]; };
        if (!std::is_sorted(ranked_.begin(), ranked_.end(), higher))
            sorter_.sort({ranked_.data(), ranked_.size()}, predictions_.scores);

        int32_t place = 0;
        for (const int32_t row : ranked_) {
            ClassState& state = classes_[predictions_.labels[row]];
            out_.ranks[row] = rules_.rank_per_class ? state.predictions++ : place++;
            out_.outside[row] = ranges_outside(predictions_.shapes.area(row));
            settle(row, state);
        }
        for (const int32_t row : ranked_) classes_[predictions_.labels[row]] = {};
        for (const Scene::Object& object : scene_.objects) classes_[object.run] = {};
    }

   private:
    // Beside the scene's objects.
    struct Target {
        uint64_t ignored, taken;
        int32_t row;
        uint8_t role;
    };
    struct ClassState {
        int32_t first_target = 0, last_target = 0, predictions = 0;
    };
    struct Candidate {
        Target* target;
        double overlap;
        uint64_t open;  // the lanes whose threshold the overlap meets, and in which it can still be taken
        uint64_t last_resort;
    };

    uint8_t ranges_outside(double area) const {
        const double* bounds = rules_.size_ranges.data;
        unsigned outside = 0;
        for (size_t range = 0; range < ranges_; ++range)
            outside |= unsigned((area < bounds[2 * range]) | (area > bounds[2 * range + 1])) << range;
        return static_cast<uint8_t>(outside);
    }

    uint64_t lanes_reached(double overlap) const {
        uint64_t thresholds = 0;
        for (size_t i = 0; i < rules_.thresholds.size; ++i)
            thresholds |= uint64_t{overlap >= rules_.thresholds.data[i]} << i;
        return thresholds * first_lanes_;
    }

    void load_targets(size_t image) {
        scene_.objects.clear();
        for (const int32_t row : objects_.by_image[image])
            if (!(objects_.roles[row] & absent)) scene_.add(row, objects_.labels[row], objects_.roles[row] & region);
        scene_.arrange();
        targets_.clear();
        for (const Scene::Object& object : scene_.objects) {
            const uint8_t role = objects_.roles[object.row];
            const uint8_t outside = role & uncounted ? 0xFF : ranges_outside(objects_.areas[object.row]);
            uint64_t ignored = 0;
            for (size_t range = 0; range < ranges_; ++range) ignored |= outside >> range & 1 ? range_lanes_[range] : 0;
            ClassState& state = classes_[object.run];
            if (state.last_target == 0) state.first_target = static_cast<int32_t>(targets_.size());
            targets_.push_back({ignored, 0, object.row, role});
            state.last_target = static_cast<int32_t>(targets_.size());
        }
    }

    // Leaves the objects that the prediction could take in `candidates_`, and returns its highest overlap with any.
    double find_candidates(int32_t row, const ClassState& state) {
        candidates_.clear();
        double best = 0;
        scene_.overlaps(row, state.first_target, state.last_target, [&](size_t place, double overlap) {
            best = std::max(best, overlap);
            if (!(overlap >= least_overlap_)) return;
            Target& target = targets_[place];
            const uint64_t open = lanes_reached(overlap) & ~(target.role & group ? 0 : target.taken);
            const uint64_t last_resort = target.role & region ? ~uint64_t{0} : rules_.try_next ? target.ignored : 0;
            // An object that is taken in every lane it reaches matters only where a prediction cannot pass it by.
            if (open || !rules_.try_next) candidates_.push_back({&target, overlap, open, last_resort});
        });
        return best;
    }

    // A prediction takes only a few candidates, so searching for each beats sorting thousands.
    template <class Counts>
    const Candidate* best_candidate(Counts counts) const {
        const Candidate* best = nullptr;
        for (const Candidate& one : candidates_) {
            if ((best && one.overlap < best->overlap) || !counts(one)) continue;
            if (!best || one.overlap > best->overlap || (one.target->row > best->target->row) == rules_.last_wins_tie)
                best = &one;
        }
        return best;
    }

    void settle(int32_t row, const ClassState& state) {
        uint64_t hit = 0, excused = 0;
        int32_t partner = -1;
        double partner_overlap = 0;
        const auto lanes_for = [&](const Candidate& one, bool as_last_resort) {
            return one.open & (as_last_resort ? one.last_resort : ~one.last_resort) & ~(hit | excused);
        };
        const auto take = [&](const Candidate& candidate, bool as_last_resort) {
            Target& target = *candidate.target;
            const uint64_t lanes = lanes_for(candidate, as_last_resort), excusing = target.ignored | target.taken;
            if (!(target.role & reusable)) target.taken |= lanes;
            hit |= lanes & ~excusing;
            excused |= lanes & excusing;
            if (lanes & 1) partner = target.row, partner_overlap = candidate.overlap;
        };
        const auto take_best_first = [&](bool as_last_resort) {
            while (const auto* best = best_candidate([&](auto& one) { return lanes_for(one, as_last_resort) != 0; }))
                take(*best, as_last_resort);
        };
        // Most predictions have no object of their class in the image.
        if (state.last_target > 0) {
            partner_overlap = find_candidates(row, state);
            if (rules_.try_next) take_best_first(false);
            else if (const auto* best = best_candidate([](auto& one) { return !one.last_resort; })) take(*best, false);
            take_best_first(true);
        }
        out_.claims[2 * size_t(row)] = hit;
        out_.claims[2 * size_t(row) + 1] = excused;
        if (out_.partners.empty()) return;
        out_.partners[row] = partner;
        out_.overlaps[row] = partner_overlap;
    }

    const Objects& objects_;
    const Predictions& predictions_;
    const MatchRules& rules_;
    const Outcomes& out_;
    std::vector<ClassState> class_storage_;
    const Span<ClassState> classes_;
    const size_t ranges_;
    uint64_t first_lanes_ = 0;  // the first lane of each size range
    std::array<uint64_t, 8> range_lanes_{};
    const double least_overlap_;
    Scene scene_;
    ScoreSorter sorter_;
    std::vector<Target> targets_;
    std::vector<int32_t> ranked_;
    std::vector<Candidate> candidates_;
};

}  // namespace hitmiss
