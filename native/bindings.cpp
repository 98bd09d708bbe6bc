// The boundary with Python. The functions are described in src/hitmiss/_native.pyi.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "accumulation.hpp"
#include "coco_api.hpp"
#include "coco_records.hpp"
#include "matching.hpp"
#include "polygons.hpp"
#include "ranking.hpp"
#include "resampling.hpp"
#include "sorting.hpp"
#include "text_rows.hpp"

namespace nb = nanobind;
using namespace hitmiss;

namespace nanobind::detail {

// Takes only a contiguous array of exactly this type: a converted copy would swallow what is written
// to it. An input that is not aligned, as one that came over a network may be, is copied.
template <class T>
struct type_caster<Span<T>> {
    using Array = ndarray<T, c_contig, device::cpu>;
    NB_TYPE_CASTER(Span<T>, make_caster<Array>::Name)
    make_caster<Array> array;
    std::unique_ptr<std::remove_const_t<T>[]> aligned;

    bool from_python(handle source, uint32_t, cleanup_list* cleanup) noexcept {
        if (!array.from_python(source, 0, cleanup)) return false;
        value = {array.value.data(), array.value.size()};
        if (reinterpret_cast<uintptr_t>(value.data) % alignof(T) == 0) return true;
        if (std::is_const_v<T> || value.empty()) aligned.reset(new (std::nothrow) std::remove_const_t<T>[value.size]);
        if (!aligned) return false;
        std::copy_n(reinterpret_cast<const char*>(value.data), value.size * sizeof(T),
                    reinterpret_cast<char*>(aligned.get()));
        value.data = aligned.get();
        return true;
    }
};

}  // namespace nanobind::detail

namespace {

using Released = nb::call_guard<nb::gil_scoped_release>;
using Numbers = Span<const double>;
using ShapeArgument =
    std::tuple<int, Numbers, bool, Numbers, Span<const uint8_t>, Span<const int64_t>, Numbers, Numbers, Numbers>;
using GroupArgument = std::tuple<Span<const int32_t>, Span<const int64_t>>;

Shapes shapes(const ShapeArgument& given) {
    return std::apply([](int tag, auto... parts) { return Shapes{static_cast<Geometry>(tag), parts...}; }, given);
}
Groups groups(const GroupArgument& given) { return {std::get<0>(given), std::get<1>(given)}; }

template <class T>
nb::object to_numpy(std::vector<T>&& values) {
    auto* kept = new std::vector<T>(std::move(values));
    nb::capsule owner(kept, [](void* pointer) noexcept { delete static_cast<std::vector<T>*>(pointer); });
    return nb::ndarray<nb::numpy, T>(kept->data(), {kept->size()}, owner).cast();
}

template <class Work>
auto released(Work work) {
    nb::gil_scoped_release release;
    return work();
}

template <class Value>
nb::object number_values(Span<const Value> values, Span<int32_t> codes) {
    return to_numpy(released([&] { return factorize(values, codes); }));
}

template <class Score>
void bind_ranking(nb::module_& module) {
    module.def("split_scores", split_scores<Score>, Released());
    module.def("halve_scores", halve_scores<Score>, Released());
    module.def("sort_scores", sort_scores<Score>, Released());
    module.def("ranking_areas", ranking_areas<Score, true>, Released());
    module.def("additive_areas", ranking_areas<Score, false>, Released());
}

void match(ShapeArgument object_shapes, GroupArgument objects_by_image, Span<const int32_t> object_labels,
           Span<const double> areas, Span<const uint8_t> roles, ShapeArgument prediction_shapes,
           GroupArgument predictions_by_image, Span<const int32_t> prediction_labels, Span<const double> scores,
           size_t class_count, Span<const double> thresholds, Span<const double> size_ranges, double padding,
           bool try_next, bool last_wins_tie, bool rank_per_class, Span<uint64_t> claims, Span<uint8_t> outside,
           Span<int32_t> ranks, Span<int32_t> partners, Span<double> overlaps, size_t first, size_t last) {
    const Objects objects{shapes(object_shapes), groups(objects_by_image), object_labels, areas, roles};
    const Predictions predictions{shapes(prediction_shapes), groups(predictions_by_image), prediction_labels, scores};
    const MatchRules rules{thresholds, size_ranges, padding, try_next, last_wins_tie, rank_per_class};
    const Outcomes out{claims, outside, ranks, partners, overlaps};
    Matcher matcher(objects, predictions, rules, class_count, out);
    for (size_t image = first; image < last; ++image) matcher.match_image(image);
}

void accumulate(GroupArgument by_class, Span<const uint8_t> tied, Span<const uint64_t> claims,
                Span<const uint8_t> outside, Span<const int32_t> ranks, size_t thresholds, size_t ranges,
                Span<const int64_t> positives, Span<const int32_t> caps, const std::string& interpolation,
                Span<double> areas, Span<int64_t> found, Span<double> tie_bounds, size_t first, size_t last) {
    const RankedOutcomes ranked{groups(by_class), tied, claims, outside, ranks, thresholds, ranges};
    const Totals out{areas, found, tie_bounds};
    with_rule(interpolation, [&](auto rule) {
        Accumulator<rule.value> accumulator(ranked, positives, caps, out);
        for (size_t part = first; part < last; ++part) accumulator.add_part(part);
    });
}

void tabulate(GroupArgument by_class, Span<const uint64_t> claims, Span<const uint8_t> outside,
              Span<const int32_t> ranks, size_t thresholds, size_t ranges, Numbers scores,
              Span<const int64_t> positives, Span<const int32_t> caps, Numbers levels, Span<double> precision,
              Span<double> at_scores, Span<double> recall, size_t first, size_t last) {
    const RankedOutcomes ranked{groups(by_class), {}, claims, outside, ranks, thresholds, ranges};
    const PrecisionTables out{precision, at_scores, recall};
    Tabulator tabulator(ranked, scores, positives, caps, levels, out);
    for (size_t label = first; label < last; ++label) tabulator.add_class(label);
}

nb::tuple find_pairs(ShapeArgument first, GroupArgument first_by_image, ShapeArgument second,
                     GroupArgument second_by_image, double padding, double least, size_t most) {
    auto [first_rows, second_rows, overlaps] = released([&] {
        return overlapping_pairs(shapes(first), groups(first_by_image), shapes(second), groups(second_by_image),
                                 padding, least, most);
    });
    return nb::make_tuple(to_numpy(std::move(first_rows)), to_numpy(std::move(second_rows)),
                          to_numpy(std::move(overlaps)));
}

nb::tuple read_records(const nb::bytes& text, bool predictions, const std::string& shape_key) {
    const std::string_view view(text.c_str(), text.size());
    Records read = released([&] { return read_coco_records(view, predictions, shape_key); });
    const auto columns = nb::make_tuple(to_numpy(std::move(read.images)), to_numpy(std::move(read.classes)),
                                        to_numpy(std::move(read.names)), to_numpy(std::move(read.boxes)),
                                        to_numpy(std::move(read.values)), to_numpy(std::move(read.flags)));
    const auto shapes = nb::make_tuple(to_numpy(std::move(read.outlines)), to_numpy(std::move(read.runs)),
                                       to_numpy(std::move(read.list_lengths)), to_numpy(std::move(read.points)));
    const auto rotations = nb::make_tuple(to_numpy(std::move(read.turns)), read.turn_kinds);
    return nb::make_tuple(columns, shapes, rotations, read.texts, read.end, read.problem, read.field);
}

nb::object read_text_rows(const std::vector<std::string_view>& texts, int32_t first_file) {
    TextRowReader reader;
    released([&] {
        for (const std::string_view text : texts) reader.read(text, first_file++);
    });
    TextRows& read = reader.rows;
    if (!read.is_tidy) return nb::none();
    return nb::make_tuple(to_numpy(std::move(read.files)), to_numpy(std::move(read.lines)),
                          to_numpy(std::move(read.counts)), to_numpy(std::move(read.numbers)),
                          to_numpy(std::move(read.heads)), read.words);
}

nb::tuple draw(Numbers points, Span<const int64_t> polygon_starts, Span<const int64_t> row_starts,
               Span<const int64_t> sizes, size_t first, size_t last) {
    require(first <= last && last < row_starts.size, "no such rows");
    auto [text, lengths] =
        released([&] { return draw_polygons(points, polygon_starts, row_starts, sizes, first, last); });
    return nb::make_tuple(to_numpy(std::move(text)), to_numpy(std::move(lengths)));
}

// Python runs signal handlers on its main thread alone; `threads` tells the others.
void ask_python_whether_to_stop() {
    nb::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    nb::module_::import_("hitmiss.core.threads").attr("stop_if_abandoned")();
}

}  // namespace

NB_MODULE(_native, module) {
    stop_if_interrupted = ask_python_whether_to_stop;
    bind_ranking<double>(module);
    bind_ranking<float>(module);
    bind_ranking<int64_t>(module);
    module.def("resampled_sums", resampled_sums, Released());
    module.def("resampled_areas", resampled_areas, Released());
    module.attr("RESAMPLES_AT_ONCE") = resamples_at_once;
    module.def("factorize", number_values<int64_t>);
    module.def("factorize", number_values<int32_t>);
    module.def("group_rows", group_rows, Released());
    module.def("rank_groups", rank_groups, Released());
    module.def("match", match, Released());
    module.def("accumulate", accumulate, Released());
    module.def("tabulate", tabulate, Released());
    module.def("match_overlaps", match_overlaps);
    module.def("count_shared_pixels", count_shared_pixels, Released());
    module.def("overlapping_pairs", find_pairs);
    module.def("measure_masks", measure_masks, Released());
    module.def("measure_rotated", measure_rotated, Released());
    module.def("draw_polygons", draw);
    module.def("compress_runs", [](Span<const int64_t> runs) {
        Text text;
        compress_runs(runs, text);
        return to_numpy(std::move(text));
    });
    module.def("mask_edges", [](Span<const uint8_t> text) {
        Edges edges;
        require(read_runs(text, edges) >= 0, "bad runs");
        return to_numpy(std::vector<int64_t>(edges.begin(), edges.end()));
    });
    module.def("read_coco_records", read_records);
    module.def("read_text_rows", read_text_rows);
}
