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
        require(!caps.empty() && ranked.ranges > 0 && ranked.ranges <= 8 && ranked.thresholds <= 64 &&
                    ranked.thresholds * ranked.ranges <= 64,
                "bad number of lanes");
    }

    // A part is one size range of one class, so that threads can share even a single class.
    void add_part(size_t part) {
        const size_t label = part / ranked_.ranges, range = part % ranked_.ranges, thresholds = ranked_.thresholds;
        if (label != label_found_) find_claimants(label_found_ = label);
        // Most claimants mean nothing to a given size range.
        relevant_.clear();
        for (const Claimant& claimant : claimants_)
            if ((claimant.hit | claimant.missed) & lanes_of(1u << range))
                relevant_.push_back({claimant.hit, claimant.missed, claimant.misses_before[range], claimant.rank});
        const double positives = static_cast<double>(positives_[part]);
        for (size_t threshold = 0; threshold < thresholds; ++threshold) {
            const size_t lane = range * thresholds + threshold, cell = part * thresholds + threshold;
            list_hits(range, lane);
            out_.areas[cell] = area(positives);
            for (size_t cap = 0; cap < caps_.size; ++cap) {
                int32_t found = 0;
                for (size_t hit = 0, limit = caps_[cap]; hit < hit_count_; ++hit)
                    found += hit_ranks_[hit] < static_cast<int32_t>(limit);
                out_.found[cell * caps_.size + cap] = found;
            }
            if (range > 0 || ranked_.tied.empty()) continue;
            for (const bool hits_first : {false, true}) {
                if (any_tie_) list_hits_with_ties_moved(lane, hits_first);
                out_.tie_bounds[(2 * label + hits_first) * thresholds + threshold] =
                    any_tie_ ? area(positives) : out_.areas[cell];
            }
        }
    }

   private:
    struct Claimant {
        uint64_t hit, missed;                  // lanes
        std::array<int32_t, 8> misses_before;  // plain misses, by size range
        int32_t rank;
    };
    struct Relevant {
        uint64_t hit, missed;
        int32_t misses_before, rank;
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
            // Rows are in the order of the images, so each of these reads would otherwise wait for memory.
            if (const size_t ahead = i + 16 < rows.size ? rows.data[i + 16] : 0;
                ahead < ranked_.ranks.size && 2 * ahead < ranked_.claims.size) {
                prefetch(ranked_.claims.data + 2 * ahead);
                prefetch(ranked_.ranks.data + ahead);
            }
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
        for (const Relevant& claimant : relevant_) {
            hit_misses_[count] = claimant.misses_before + missed;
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
    size_t label_found_ = std::numeric_limits<size_t>::max();
    std::vector<Relevant> relevant_;
    std::vector<Tie> ties_;
    bool any_tie_ = false;
    std::vector<int32_t> hit_misses_, hit_ranks_;
    std::array<int32_t, 8> plain_misses_{};
    size_t hit_count_ = 0;
    int32_t miss_count_ = 0;
};

}  // namespace hitmiss
