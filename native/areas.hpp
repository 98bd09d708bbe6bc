// Every rule for the area under a precision-recall curve.
#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <type_traits>

#include "span.hpp"

namespace hitmiss {

// Kahan's sum: millions of terms must still agree with the references to 1e-12.
struct Sum {
    double total = 0, lost = 0;

    void add(double term) {
        const double adjusted = term - lost, next = total + adjusted;
        lost = (next - total) - adjusted;
        total = next;
    }
};

// The counts just after a step of the ranking that holds hits, and just before it.
struct Step {
    double hits, misses, hits_before, misses_before;
};

enum class Rule { step, envelope, trapezoid, points11, points101 };

// How many of numpy.linspace(0, 1, intervals + 1) lie at or below `recall`. Several levels are
// just above their decimal value, and published numbers depend on that.
inline double levels_reached(double recall, double intervals) {
    const double nearest = static_cast<int32_t>(recall * intervals + 0.5);
    return nearest + (nearest * (1 / intervals) <= recall ? 1 : 0);
}

// Takes steps from the highest recall down, which makes the envelope a running maximum.
template <Rule rule>
class PrArea {
   public:
    explicit PrArea(double positives) : positives_(positives) {}

    void add(const Step& step) {
        const double precision = step.hits / (step.hits + step.misses);
        const double gain = step.hits - step.hits_before;
        envelope_ = std::max(envelope_, precision);
        if constexpr (rule == Rule::step) {
            sum_.add(gain * precision);
        } else if constexpr (rule == Rule::envelope) {
            sum_.add(gain * envelope_);
        } else if constexpr (rule == Rule::trapezoid) {
            const double before = step.hits_before + step.misses_before;
            sum_.add(gain * (precision + (before > 0 ? step.hits_before / before : 1)) / 2);
        } else if (step.hits_before <= hits_at_next_level_) {
            const double remaining = levels(step.hits_before);
            sum_.add((levels(step.hits) - remaining) * envelope_);
            // Errs high; it only spares the steps that clearly cross no level.
            hits_at_next_level_ = (remaining - 1) * positives_ * (1.000001 / intervals);
        }
    }

    double value() const { return sum_.total / (intervals ? intervals + 1 : positives_); }

   private:
    static constexpr int intervals = rule == Rule::points11 ? 10 : rule == Rule::points101 ? 100 : 0;

    // Recall 0 is read at the first hit, so no level counts as reached before it.
    double levels(double hits) const {
        return hits > 0 ? levels_reached(std::min(1.0, hits / positives_), intervals) : 0;
    }

    double positives_, envelope_ = 0;
    double hits_at_next_level_ = std::numeric_limits<double>::infinity();
    Sum sum_;
};

template <Rule rule>
using RuleTag = std::integral_constant<Rule, rule>;

// Calls `work` with the named rule as a compile-time constant.
template <class Work>
auto with_rule(const std::string& name, Work work) {
    if (name == "step") return work(RuleTag<Rule::step>{});
    if (name == "envelope") return work(RuleTag<Rule::envelope>{});
    if (name == "trapezoid") return work(RuleTag<Rule::trapezoid>{});
    if (name == "11-point") return work(RuleTag<Rule::points11>{});
    require(name == "101-point", "unknown interpolation");
    return work(RuleTag<Rule::points101>{});
}

// The area under a curve given as running counts, from the highest score down.
inline double curve_area(Span<const double> hits, Span<const double> misses, double positives,
                         const std::string& interpolation) {
    return with_rule(interpolation, [&](auto rule) {
        PrArea<rule.value> area(positives);
        for (size_t i = hits.size; i-- > 0;) {
            const Step step{hits[i], misses[i], i ? hits[i - 1] : 0, i ? misses[i - 1] : 0};
            if (step.hits > step.hits_before) area.add(step);
        }
        return area.value();
    });
}

}  // namespace hitmiss
