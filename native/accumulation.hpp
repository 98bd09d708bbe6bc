// From matched, ranked predictions to AP and recall for each class and lane (see matching.hpp).
#pragma once

#include <array>
#include <limits>
#include <vector>

#include "areas.hpp"

namespace hitmiss {

struct RankedOutcomes {
    Groups by_class;           // in falling score
    Span<const uint8_t> tied;  // optional, beside by_class.rows: equal in score to the row before
    Span<const uint64_t> claims;
    Span<const uint8_t> outside;
    Span<const int32_t> ranks;
    size_t thresholds, ranges;
};

struct Totals {
    Span<double> areas;       // [class][lane]
    Span<int64_t> found;      // [class][lane][cap]
    Span<double> tie_bounds;  // [class][lowest, highest][threshold]: AP in the first size range
};

// Only a prediction that claimed an object somewhere differs between lanes. All others are plain
// misses, and it is enough to know how many of them lie before each claimant.
template <Rule rule>
class Accumulator {
   public:
    // The last of `caps` limits the predictions that count; recall is given at each.
    Accumulator(const RankedOutcomes& ranked, Span<const int64_t> positives, Span<const int32_t> caps,
                const Totals& out)
        : ranked_(ranked), positives_(positives), caps_(caps), out_(out) {
        require(
            !caps.empty() && ranked.ranges <= 8 && ranked.thresholds <= 64 && ranked.thresholds * ranked.ranges <= 64,
            "bad number of lanes");
    }

    void add_class(size_t label) {
        find_claimants(label);
        const size_t thresholds = ranked_.thresholds;
        for (size_t range = 0; range < ranked_.ranges; ++range) {
            const double positives = static_cast<double>(positives_[label * ranked_.ranges + range]);
            for (size_t threshold = 0; threshold < thresholds; ++threshold) {
                const size_t lane = range * thresholds + threshold, cell = label * ranked_.ranges * thresholds + lane;
                list_hits(range, lane);
                out_.areas[cell] = area(positives);
                for (size_t cap = 0; cap < caps_.size; ++cap)
                    out_.found[cell * caps_.size + cap] =
                        std::count_if(hit_ranks_.data(), hit_ranks_.data() + hit_count_,
                                      [limit = caps_[cap]](int32_t rank) { return rank < limit; });
                if (range > 0 || ranked_.tied.empty()) continue;
                for (const bool hits_first : {false, true}) {
                    if (any_tie_) list_hits_with_ties_moved(lane, hits_first);
                    out_.tie_bounds[(2 * label + hits_first) * thresholds + threshold] =
                        any_tie_ ? area(positives) : out_.areas[cell];
                }
            }
        }
    }

   private:
    struct Claimant {
        uint64_t hit, missed;                  // lanes
        std::array<int32_t, 8> misses_before;  // plain misses, by size range
        int32_t rank;
    };
    // Claimants up to `end` that share a score, and the plain misses before and through that score.
    struct Tie {
        size_t end;
        int32_t misses_before, misses_through;
    };

    void find_claimants(size_t label) {
        const auto rows = ranked_.by_class[label];
        const size_t offset = ranked_.by_class.starts[label];
        const int32_t cap = caps_[caps_.size - 1];
        std::array<int32_t, 8> misses{};
        int32_t misses_before_tie = 0;
        claimants_.clear();
        ties_.clear();
        any_tie_ = false;
        const auto close_tie = [&] {
            const size_t begin = ties_.empty() ? 0 : ties_.back().end;
            if (claimants_.size() > begin) {
                ties_.push_back({claimants_.size(), misses_before_tie, misses[0]});
                any_tie_ |= claimants_.size() - begin > 1 || misses[0] > misses_before_tie;
            }
            misses_before_tie = misses[0];
        };
        for (size_t i = 0; i < rows.size; ++i) {
            if (!ranked_.tied.empty() && !ranked_.tied[offset + i]) close_tie();
            const size_t row = rows.data[i];
            const int32_t rank = ranked_.ranks[row];
            if (rank >= cap) continue;
            const unsigned inside = ~unsigned{ranked_.outside[row]};
            const uint64_t hit = ranked_.claims[2 * row], claimed = hit | ranked_.claims[2 * row + 1];
            if (claimed) claimants_.push_back({hit, lanes_of(inside) & ~claimed, misses, rank});
            else
                for (size_t range = 0; range < 8; ++range) misses[range] += inside >> range & 1;
        }
        close_tie();
        plain_misses_ = misses;
        hit_misses_.resize(claimants_.size());
        hit_ranks_.resize(claimants_.size());
    }

    uint64_t lanes_of(unsigned ranges) const {
        uint64_t lanes = 0;
        for (size_t range = 0; range < ranked_.ranges && ranked_.thresholds > 0; ++range)
            if (ranges >> range & 1) lanes |= ~uint64_t{0} >> (64 - ranked_.thresholds) << range * ranked_.thresholds;
        return lanes;
    }

    // Notes, for each hit in the lane, how many misses came before it.
    void list_hits(size_t range, size_t lane) {
        size_t count = 0;
        int32_t missed = 0;
        for (const Claimant& claimant : claimants_) {
            hit_misses_[count] = claimant.misses_before[range] + missed;
            hit_ranks_[count] = claimant.rank;
            count += claimant.hit >> lane & 1;
            missed += claimant.missed >> lane & 1;
        }
        hit_count_ = count;
        miss_count_ = plain_misses_[range] + missed;
    }

    void list_hits_with_ties_moved(size_t lane, bool hits_first) {
        size_t count = 0, next = 0;
        int32_t missed = 0;
        for (const Tie& tie : ties_) {
            const int32_t missed_before = missed;
            const size_t first_hit = count;
            for (; next < tie.end; ++next) {
                count += claimants_[next].hit >> lane & 1;
                missed += claimants_[next].missed >> lane & 1;
            }
            std::fill(hit_misses_.data() + first_hit, hit_misses_.data() + count,
                      hits_first ? tie.misses_before + missed_before : tie.misses_through + missed);
        }
    }

    double area(double positives) const {
        if (!(positives > 0)) return std::numeric_limits<double>::quiet_NaN();
        PrArea<rule> area(positives);
        for (int64_t hits = static_cast<int64_t>(hit_count_); hits > 0; --hits) {
            const double misses = hit_misses_[hits - 1];
            area.add({static_cast<double>(hits), misses, static_cast<double>(hits - 1), misses});
        }
        return area.value() + ending<rule>(static_cast<double>(hit_count_), miss_count_, positives);
    }

    const RankedOutcomes& ranked_;
    const Span<const int64_t> positives_;
    const Span<const int32_t> caps_;
    const Totals& out_;
    std::vector<Claimant> claimants_;
    std::vector<Tie> ties_;
    bool any_tie_ = false;
    std::vector<int32_t> hit_misses_, hit_ranks_;
    std::array<int32_t, 8> plain_misses_{};
    size_t hit_count_ = 0;
    int32_t miss_count_ = 0;
};

}  // namespace hitmiss
