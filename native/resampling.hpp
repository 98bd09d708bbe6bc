// Sums and areas under many resamples at once. A resample only reweights rows, so nothing is sorted
// or matched again, and the inner loops run across resamples.
#pragma once

#include <array>
#include <vector>

#include "areas.hpp"

namespace hitmiss {

constexpr size_t resamples_at_once = 32;
using Across = std::array<double, resamples_at_once>;

// How often each resample draws a unit: a window on a pool of random counts, at a place that the
// unit's number and the seed decide. That spares both a random number for each draw and a table.
class Draws {
   public:
    Draws(Span<const double> pool, uint64_t seed) : pool_(pool.data), seed_(seed) {
        require(pool.size > resamples_at_once && pool.size < (uint64_t{1} << 32), "bad pool");
        places_ = pool.size - resamples_at_once;
    }

    const double* of(int32_t unit) const {
        uint64_t mixed = (seed_ + static_cast<uint32_t>(unit)) * 0x9E3779B97F4A7C15ULL;
        mixed = (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93ULL;
        mixed = (mixed ^ mixed >> 29) * 0xD6E8FEB86659FD93ULL;
        return pool_ + ((mixed >> 32) * places_ >> 32);
    }

   private:
    const double* pool_;
    uint64_t seed_, places_;
};

inline void add_scaled(double* __restrict totals, const double* __restrict counts, double scale) {
#ifdef __GNUC__
    // Left to itself, GCC may fuse this loop with the caller's, and then vectorises neither.
    typedef double Four __attribute__((vector_size(32), aligned(8), may_alias));
    for (size_t i = 0; i < resamples_at_once; i += 4)
        *reinterpret_cast<Four*>(totals + i) += scale * *reinterpret_cast<const Four*>(counts + i);
#else
    for (size_t i = 0; i < resamples_at_once; ++i) totals[i] += scale * counts[i];
#endif
}

// Adds each row's value, 1 if there are none, to sums[key][resample].
HITMISS_VECTORISED inline void add_rows(const Draws draws, Span<const int32_t> units, Span<const int32_t> keys,
                                        Span<const double> values, double* sums) noexcept {
    for (size_t row = 0; row < units.size; ++row)
        add_scaled(sums + keys.data[row] * resamples_at_once, draws.of(units.data[row]),
                   values.empty() ? 1 : values.data[row]);
}

// The same, for each resample in which the row's score reaches thresholds[key][resample].
HITMISS_VECTORISED inline void add_reaching(const Draws draws, Span<const int32_t> units, Span<const int32_t> keys,
                                            Span<const double> values, const double* scores,
                                            const double* __restrict thresholds, double* __restrict sums) noexcept {
    for (size_t row = 0; row < units.size; ++row) {
        const size_t at = keys.data[row] * resamples_at_once;
        const double *counts = draws.of(units.data[row]), score = scores[row];
        const double value = values.empty() ? 1 : values.data[row];
        for (size_t i = 0; i < resamples_at_once; ++i)
            sums[at + i] += counts[i] * (score >= thresholds[at + i] ? value : 0);
    }
}

// `scores` and `thresholds` are optional.
inline void resampled_sums(Span<const double> pool, uint64_t seed, Span<const int32_t> units, Span<const int32_t> keys,
                           Span<const double> values, Span<const double> scores, Span<const double> thresholds,
                           Span<double> sums) {
    require(thresholds.empty() || (scores.size == units.size && thresholds.size == sums.size), "lengths differ");
    require(keys.size == units.size && (values.empty() || values.size == units.size), "lengths differ");
    uint32_t highest = 0;
    for (const int32_t key : keys) highest = std::max(highest, static_cast<uint32_t>(key));
    require(keys.empty() || (highest < 1u << 31 && highest < sums.size / resamples_at_once), "no such key");
    if (thresholds.empty()) add_rows(Draws(pool, seed), units, keys, values, sums.data);
    else add_reaching(Draws(pool, seed), units, keys, values, scores.data, thresholds.data, sums.data);
}

// Rows in falling score. A lane is one IoU threshold, or a classifier's only outcome.
struct RankedRows {
    Span<const int32_t> units;
    Span<const uint16_t> hits, alarms;  // the lanes in which each row is one
    Span<const double> weights;         // optional
    Span<const uint8_t> tied;           // optional: enters together with the row before
    size_t lanes;
    double odds;  // optional: false alarms are reweighted to this many for each positive
};

// One lane's curve, walked from the lowest score up as in PrArea.
struct Walk {
    Across hits, alarms, gained, lost, envelope, area, ordered_pairs, levels, all_hits, all_alarms;
};

template <Rule rule>
inline void take_step(Walk& __restrict walk, const Across& __restrict shared_alarms,
                      const Across& __restrict positives, const Across& __restrict alarm_weight) {
    for (size_t i = 0; i < resamples_at_once; ++i) {
        // Subtracting weights leaves rounding dust, which the bounds keep from a division.
        const double gain = walk.gained[i], hits = std::max(walk.hits[i], gain);
        const double alarms = std::max(walk.alarms[i] + shared_alarms[i], 0.0);
        const double precision = hits / std::max(hits + alarms * alarm_weight[i], 1e-300);
        walk.hits[i] = hits - gain > 1e-11 * positives[i] ? hits - gain : 0;
        walk.envelope[i] = std::max(walk.envelope[i], precision);
        if constexpr (rule == Rule::step) {
            walk.area[i] += gain * precision;
            walk.ordered_pairs[i] += gain * (walk.all_alarms[i] - alarms + walk.lost[i] / 2);
        } else if constexpr (rule == Rule::envelope) {
            walk.area[i] += gain * walk.envelope[i];
        } else if constexpr (rule == Rule::trapezoid) {
            const double before = walk.hits[i] + (alarms - walk.lost[i]) * alarm_weight[i];
            walk.area[i] += gain * (precision + (before > 1e-11 * positives[i] ? walk.hits[i] / before : 1)) / 2;
        } else {
            const double remaining = levels_passed<rule>(std::min(walk.hits[i] / positives[i], 1.0));
            walk.area[i] += (walk.levels[i] - remaining) * walk.envelope[i];
            walk.levels[i] = remaining;
        }
        walk.gained[i] = 0;
    }
}

// Walks the rows from `first` up to `last`. False alarms in every lane, as most of a detector's are, are
// counted once for all lanes.
template <Rule rule>
HITMISS_VECTORISED void walk_rows(const Draws draws, const RankedRows rows, size_t first, size_t last,
                                  const double* given_positives, Across& positives, Walk* walks) noexcept {
    const unsigned every_lane = (1u << rows.lanes) - 1;
    const auto weight = [&](size_t row) { return rows.weights.empty() ? 1 : rows.weights.data[row]; };
    const auto is_tied = [&](size_t row) {
        return !rows.tied.empty() && row > first && row < last && rows.tied.data[row];
    };
    const auto for_lanes = [&](unsigned lanes, auto work) {
        for (size_t lane = 0; lane < rows.lanes; ++lane)
            if (lanes >> lane & 1) work(walks[lane]);
    };
    Across shared{};
    const auto add_alarms = [&](size_t row, const double* counts, double scale) {
        if (rows.alarms.data[row] == every_lane) add_scaled(shared.data(), counts, scale);
        else for_lanes(rows.alarms.data[row], [&](Walk& walk) { add_scaled(walk.alarms.data(), counts, scale); });
    };
    // Below the last hit there are mostly plain false alarms, which the walk back can pass over.
    size_t tail = last;
    while (tail > first && rows.alarms.data[tail - 1] == every_lane && !rows.hits.data[tail - 1]) --tail;
    while (is_tied(tail)) ++tail;
    Across in_tail{};
    for (size_t row = tail; row < last; ++row) add_scaled(in_tail.data(), draws.of(rows.units.data[row]), weight(row));
    for (size_t row = first; row < tail; ++row) {
        const double* counts = draws.of(rows.units.data[row]);
        add_alarms(row, counts, weight(row));
        if (rows.hits.data[row])
            for_lanes(rows.hits.data[row], [&](Walk& walk) { add_scaled(walk.hits.data(), counts, weight(row)); });
    }
    for (size_t i = 0; i < resamples_at_once; ++i)
        positives[i] = given_positives ? given_positives[i] : walks[0].hits[i];
    Across divisors;
    for (size_t i = 0; i < resamples_at_once; ++i) divisors[i] = std::max(positives[i], 1e-300);
    for_lanes(every_lane, [&](Walk& walk) {
        walk.all_hits = walk.hits;
        for (size_t i = 0; i < resamples_at_once; ++i) {
            walk.all_alarms[i] = walk.alarms[i] + shared[i] + in_tail[i];
            if constexpr (level_gaps(rule) > 0)
                walk.levels[i] = levels_passed<rule>(std::min(walk.hits[i] / divisors[i], 1.0));
        }
    });

    Across alarm_weight;
    for (size_t i = 0; i < resamples_at_once; ++i)
        alarm_weight[i] =
            rows.odds > 0 && walks[0].all_alarms[i] > 0 ? rows.odds * positives[i] / walks[0].all_alarms[i] : 1;

    for (size_t end = tail, begin; end > first; end = begin) {
        unsigned stepping = rows.hits.data[begin = end - 1];
        while (is_tied(begin)) stepping |= rows.hits.data[--begin];
        if (stepping) {
            for (size_t row = begin; row < end; ++row) {
                const double* counts = draws.of(rows.units.data[row]);
                for_lanes(rows.hits.data[row],
                          [&](Walk& walk) { add_scaled(walk.gained.data(), counts, weight(row)); });
                for_lanes(rows.alarms.data[row] & stepping,
                          [&](Walk& walk) { add_scaled(walk.lost.data(), counts, weight(row)); });
            }
            for_lanes(stepping, [&](Walk& walk) {
                take_step<rule>(walk, shared, divisors, alarm_weight);
                if (end - begin > 1) walk.lost = {};
            });
        }
        for (size_t row = begin; row < end; ++row)
            if (rows.alarms.data[row]) add_alarms(row, draws.of(rows.units.data[row]), -weight(row));
    }
}

// For each class, whose rows lie between two `starts`: areas[class][lane][resample], NaN where there is
// nothing to find. Without positives[class][resample], those are the hits. ROC areas need the step rule.
inline void resampled_areas(Span<const double> pool, uint64_t seed, Span<const int32_t> units,
                            Span<const uint16_t> hits, Span<const uint16_t> alarms, Span<const double> weights,
                            Span<const uint8_t> tied, Span<const int64_t> starts, size_t lanes, double odds,
                            Span<const double> positives, const std::string& interpolation, Span<double> areas,
                            Span<double> roc_areas) {
    require(lanes > 0 && lanes <= 16, "bad number of lanes");
    require(hits.size == units.size && alarms.size == units.size && (weights.empty() || weights.size == units.size) &&
                (tied.empty() || tied.size == units.size),
            "lengths differ");
    const Draws draws(pool, seed);
    const RankedRows rows{units, hits, alarms, weights, tied, lanes, odds};
    std::vector<Walk> walks;
    with_rule(interpolation, [&](auto rule) {
        for (size_t label = 0; label + 1 < starts.size; ++label) {
            const size_t first = starts[label], last = first + units.slice(first, starts[label + 1]).size;
            const size_t at = label * resamples_at_once;
            Across total;
            walks.assign(lanes, Walk{});
            walk_rows<rule.value>(draws, rows, first, last,
                                  positives.empty() ? nullptr : positives.slice(at, at + resamples_at_once).data, total,
                                  walks.data());
            for (size_t lane = 0; lane < lanes; ++lane)
                for (size_t i = 0; i < resamples_at_once; ++i) {
                    const Walk& walk = walks[lane];
                    const size_t cell = (label * lanes + lane) * resamples_at_once + i;
                    const double area = walk.area[i] / (level_gaps(rule.value) ? all_levels(rule.value) : total[i]);
                    areas[cell] = total[i] > 0
                                      ? area + ending<rule.value>(walk.all_hits[i], walk.all_alarms[i], total[i])
                                      : std::numeric_limits<double>::quiet_NaN();
                    if (!roc_areas.empty())
                        roc_areas[cell] = walk.all_alarms[i] > 0
                                              ? walk.ordered_pairs[i] / (total[i] * walk.all_alarms[i])
                                              : std::numeric_limits<double>::quiet_NaN();
                }
        }
    });
}

}  // namespace hitmiss
