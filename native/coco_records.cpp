#include "coco_records.hpp"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <unordered_map>

#include "alike_records.hpp"
#include "decimals.hpp"
#include "masks.hpp"

namespace hitmiss {
namespace {

namespace json = simdjson::ondemand;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

struct Problem {
    const char *kind, *field;
};

void check(simdjson::error_code error) {
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    if (error) throw Problem{"syntax", ""};
}

std::string_view trimmed(std::string_view token) { return token.substr(0, token.find_last_not_of(" \t\r\n") + 1); }

std::string_view bare_token(json::value& value) { return trimmed(value.raw_json_token()); }

// Beyond JSON's numbers this takes quoted ones, and the NaN and Infinity that Python writes.
HITMISS_RARE double unusual_number(json::value value, const char* field) {
    const std::string_view token = bare_token(value);
    double number;
    if (token == "NaN" || token == "null") return not_a_number;
    if (token == "Infinity") return infinity;
    if (token == "-Infinity") return -infinity;
    if (token.size() > 2 && token[0] == '"' && !value.get_double_in_string().get(number)) return number;
    throw Problem{"value", field};
}

inline double read_number(json::value& value, const char* field) {
    double number;
    const std::string_view token = value.raw_json_token();
    if (read_short_decimal(token.data(), number) == token.data() + token.size()) return number;
    return value.get_double().get(number) ? unusual_number(value, field) : number;
}

bool read_flag(json::value& value, const char* field) {
    const std::string_view token = bare_token(value);
    if (token == "0" || token == "false" || token == "null" || token == "\"\"") return false;
    if (token == "true") return true;
    const double number = read_number(value, field);
    if (std::isnan(number)) throw Problem{"value", field};
    return number != 0;
}

// Calls `take` with each element of a list, and returns how many there are.
template <class Take>
inline size_t read_elements(json::value& value, const char* field, Take take) {
    json::array elements;
    if (value.get_array().get(elements)) throw Problem{"value", field};
    size_t count = 0;
    for (auto next : elements) {
        json::value element;
        check(next.get(element));
        take(element, count++);
    }
    return count;
}

using Numbers = std::array<double, 8>;

// Returns how many numbers there are. Beside another shape, a box may be null or empty.
size_t read_box(json::value& value, Numbers& box, bool optional) {
    if (optional && bare_token(value) == "null") return 0;
    const size_t count = read_elements(
        value, "bbox", [&](json::value& number, size_t place) { box[place & 7] = read_number(number, "bbox"); });
    if (count != 4 && count != 5 && !(optional && count == 0)) throw Problem{"value", "bbox"};
    return count;
}

// How many there are, if the value is a list of numbers. Anything else is some other field of that name.
HITMISS_RARE size_t read_numbers(json::value value, Numbers& numbers) {
    if (bare_token(value).substr(0, 1) != "[") return 0;
    bool all_numbers = true;
    const size_t found = read_elements(value, "", [&](json::value& number, size_t place) {
        const std::string_view token = number.raw_json_token();
        if (read_short_decimal(token.data(), numbers[place & 7]) == token.data() + token.size()) return;
        all_numbers &= !number.get_double().get(numbers[place & 7]);
    });
    return all_numbers ? found : 0;
}

int64_t read_count(json::value& value) {
    const double number = read_number(value, "segmentation");
    if (!(number >= 0 && number <= most_pixels && number == std::floor(number))) throw Problem{"value", "segmentation"};
    return static_cast<int64_t>(number);
}

HITMISS_FLATTENED void read_points(json::value& value, const char* field, Records& out) {
    out.list_lengths.push_back(read_elements(
        value, field, [&](json::value& number, size_t) { out.points.push_back(read_number(number, field)); }));
}

// Returns the record's entry in `Records::outlines`.
std::array<int64_t, 4> read_mask(json::value& value, Records& out) {
    json::object mask;
    if (value.get_object().get(mask)) {
        const size_t polygons = read_elements(
            value, "segmentation", [&](json::value& polygon, size_t) { read_points(polygon, "segmentation", out); });
        return {0, 0, 0, static_cast<int64_t>(polygons)};
    }
    std::array<int64_t, 4> outline{};
    const size_t written = out.runs.size();
    size_t sides = 0;
    for (auto member : mask) {
        json::field field;
        check(std::move(member).get(field));
        if (field.escaped_key() == "size") {
            sides = read_elements(field.value(), "segmentation",
                                  [&](json::value& side, size_t place) { outline[place & 1] = read_count(side); });
        } else if (field.escaped_key() == "counts" && bare_token(field.value()).substr(0, 1) == "\"") {
            std::string_view text;
            check(field.value().get_string().get(text));
            out.runs.insert(out.runs.end(), text.begin(), text.end());
        } else if (field.escaped_key() == "counts") {
            std::vector<int64_t> runs;
            read_elements(field.value(), "segmentation",
                          [&](json::value& run, size_t) { runs.push_back(read_count(run)); });
            compress_runs({runs.data(), runs.size()}, out.runs);
        }
    }
    if (sides != 2 || out.runs.size() == written) throw Problem{"value", "segmentation"};
    outline[2] = static_cast<int64_t>(out.runs.size() - written);
    return outline;
}

class RecordReader {
   public:
    RecordReader(Records& out, bool predictions, const std::string& shape_key)
        : out_(out),
          predictions_(predictions),
          boxes_only_(shape_key == "bbox"),
          needs_shape_(!boxes_only_ && shape_key != "rbox"),
          shape_key_(shape_key == "keypoints" ? "keypoints" : "segmentation") {}

    void read(json::object record) {
        int64_t image = no_id, label = no_id, name = no_id;
        Numbers box;
        double number = not_a_number;
        std::array<int64_t, 4> outline{};
        size_t box_size = 0;
        bool has_shape = false, has_score = false;
        uint8_t flags = 0;
        turn_ = 0;
        for (auto member : record) {
            json::field field;
            check(std::move(member).get(field));
            const std::string_view key = field.escaped_key();
            json::value& value = field.value();
            if (key == "image_id") image = read_required_id(value, "image_id");
            else if (key == "category_id") label = read_required_id(value, "category_id");
            else if (key == "bbox") box_size = read_box(value, box, !boxes_only_);
            else if (!boxes_only_ && key == shape_key_ && !has_shape) outline = read_shape(value), has_shape = true;
            else if (predictions_) {
                if (key == "score") number = read_number(value, "score"), has_score = true;
                else if (key == "file_name") name = read_id(value);
                else read_rotation(key, value);
            } else if (key == "id") name = read_id(value);
            else if (key == "area") number = read_number(value, "area");
            else if (key == "iscrowd") flags |= read_flag(value, "iscrowd") ? crowd : 0;
            else if (key == "difficult") flags |= read_flag(value, "difficult") ? difficult : 0;
            else if (key == "ignore") flags |= is_set(value) ? ignore : 0;
            else if (key == "num_keypoints" && shape_key_ == "keypoints")
                flags |= read_number(value, "num_keypoints") == 0 ? unlabelled : 0;
            else read_rotation(key, value);
        }
        if (image == no_id) throw Problem{"missing", "image_id"};
        if (label == no_id) throw Problem{"missing", "category_id"};
        if (turn_ || box_size == 5) store_rotation(box, box_size, outline);
        if (needs_shape_ && outline[2] + outline[3] == 0) throw Problem{"missing", shape_key_.data()};
        if (!needs_shape_ && !box_size && !outline[3]) throw Problem{"missing", "bbox"};
        if (predictions_ && !has_score) throw Problem{"missing", "score"};
        if (!box_size) box.fill(not_a_number);
        if (!boxes_only_ || outline[3]) {
            out_.outlines.resize(4 * out_.values.size());
            out_.outlines.insert(out_.outlines.end(), outline.begin(), outline.end());
        }
        out_.images.push_back(image);
        out_.classes.push_back(label);
        out_.names.push_back(name);
        out_.boxes.insert(out_.boxes.end(), box.begin(), box.begin() + 4);
        out_.values.push_back(number);
        out_.flags.push_back(flags);
    }

    // Gives the last records their entries in the columns that only some have.
    void finish() {
        if (!out_.outlines.empty()) out_.outlines.resize(4 * out_.values.size());
        if (!out_.turns.empty()) out_.turns.resize(out_.values.size(), not_a_number);
    }

   private:
    void read_rotation(std::string_view key, json::value& value) {
        if (key == "attributes") read_attributes(value);
        else if (key == "rbox" || key == "obb") read_rotated(value, radians);
        else if (key == "poly" || key == "corners" || key == "rbbox" || key == "rotated_bbox") read_rotated(value, fifth);
        else if (key == "rotation" || key == "angle" || key == "theta")
            turn_ |= (named_ = angle_in(value)) != 0 ? named : 0;
    }

    HITMISS_RARE void read_rotated(json::value value, Turn if_five) {
        Numbers numbers;
        const size_t count = read_numbers(value, numbers);
        if (count == 8) corners_ = numbers, turn_ |= corners;
        if (count == 5) rotated_ = numbers, turn_ |= if_five;
    }

    HITMISS_RARE void read_attributes(json::value value) {
        json::object attributes;
        if (value.get_object().get(attributes)) return;
        for (auto member : attributes) {
            json::field field;
            check(std::move(member).get(field));
            if (field.escaped_key() == "rotation") turn_ |= (attribute_ = angle_in(field.value())) != 0 ? attribute : 0;
        }
    }

    // Takes the surest form that the record has. Saved corners are finer than a saved angle, which is rounded as much.
    HITMISS_RARE void store_rotation(Numbers& box, size_t& box_size, std::array<int64_t, 4>& outline) {
        if (turn_ & corners && !needs_shape_ && !outline[3]) {
            out_.points.insert(out_.points.end(), corners_.begin(), corners_.end());
            out_.list_lengths.push_back(8);
            outline[3] = 1, box_size = box_size == 4 && !(turn_ & attribute) ? 4 : 0;
            out_.turn_kinds |= corners;
            return;
        }
        if (turn_ & (radians | fifth)) box = rotated_, box_size = 5;
        const int kind = turn_ & radians ? radians : box_size == 5 ? fifth : turn_ & attribute ? attribute : turn_ & named;
        if (!kind) return;
        const double angle = box_size == 5 ? box[4] : kind == attribute ? attribute_ : named_;
        if (!std::isfinite(angle)) throw Problem{"value", "bbox"};
        out_.turns.resize(out_.values.size(), not_a_number);
        out_.turns.push_back(angle);
        out_.turn_kinds |= kind;
    }

    // Whatever is no number is some other attribute of that name.
    HITMISS_RARE static double angle_in(json::value value) {
        double angle;
        const bool is_text = bare_token(value).substr(0, 1) == "\"";
        return (is_text ? value.get_double_in_string() : value.get_double()).get(angle) ? 0 : angle;
    }

    HITMISS_RARE std::array<int64_t, 4> read_shape(json::value value) {
        if (!needs_shape_ && bare_token(value).substr(0, 1) != "[") return {};
        if (shape_key_ == "segmentation") return read_mask(value, out_);
        read_points(value, "keypoints", out_);
        return {0, 0, 0, 1};
    }

    static bool is_set(json::value& value) {
        const std::string_view token = bare_token(value);
        return token == "1" || token == "1.0" || token == "true" || token == "\"1\"";
    }

    int64_t read_required_id(json::value& value, const char* field) {
        const int64_t id = read_id(value);
        if (id == no_id) throw Problem{"value", field};
        return id;
    }

    int64_t read_id(json::value& value) {
        const std::string_view raw = value.raw_json_token();
        json::json_type type;
        if (value.type().get(type)) return no_id;
        if (type == json::json_type::string) {
            std::string_view text;
            check(value.get_string().get(text));
            return intern(text);
        }
        if (type != json::json_type::number) return no_id;
        int64_t whole;
        if (!value.get_int64().get(whole)) return whole > lowest_number ? whole : intern(trimmed(raw));
        double number;
        if (value.get_double().get(number)) return no_id;
        const bool is_whole = std::abs(number) < 0x1p53 && number == std::floor(number);
        return is_whole ? static_cast<int64_t>(number) : intern(trimmed(raw));
    }

    // The views point into the parser's buffers, which outlive the reader.
    HITMISS_RARE int64_t intern(std::string_view text) {
        const auto [entry, added] = codes_.try_emplace(text, first_text + static_cast<int64_t>(out_.texts.size()));
        if (added) out_.texts.emplace_back(text);
        return entry->second;
    }

    Records& out_;
    const bool predictions_;
    const bool boxes_only_, needs_shape_;
    const std::string_view shape_key_;
    // Of the record in hand.
    int turn_ = 0;
    Numbers rotated_{}, corners_{};
    double attribute_ = 0, named_ = 0;
    std::unordered_map<std::string_view, int64_t> codes_;
};

struct Workspace {
    json::parser parser;
    std::vector<char> buffer;
};

// In one body, the parser's cursors stay in registers.
HITMISS_FLATTENED void read_list(Workspace& workspace, std::string_view text, bool predictions,
                                 const std::string& shape_key, Records& out) {
    const size_t length = text.size() + 2;
    std::vector<char>& buffer = workspace.buffer;
    buffer.resize(std::max(buffer.size(), length + simdjson::SIMDJSON_PADDING));
    buffer[0] = '[';
    std::copy(text.begin(), text.end(), buffer.begin() + 1);
    buffer[length - 1] = ']';
    std::memset(&buffer[length], 0, simdjson::SIMDJSON_PADDING);

    json::document document;
    check(workspace.parser.iterate(buffer.data(), length, buffer.size()).get(document));
    json::array records;
    check(document.get_array().get(records));
    RecordReader reader(out, predictions, shape_key);
    for (auto element : records) {
        json::object record;
        const auto error = element.get_object().get(record);
        if (error == simdjson::INCORRECT_TYPE) throw Problem{"record", ""};
        check(error);
        reader.read(record);
    }
    reader.finish();
    // Anything left over means that the list closed before the bracket added above.
    const char* rest;
    if (!document.at_end() && !document.current_location().get(rest)) out.end = rest - buffer.data() - 1;
}

}  // namespace

Records read_coco_records(std::string_view text, bool predictions, const std::string& shape_key) {
    // Reused between pieces to spare page faults, but not kept after an unusually large one.
    // Under AddressSanitizer none is reused, since a roomy buffer would hide a read past its end.
#ifdef __SANITIZE_ADDRESS__
    constexpr size_t largest_kept = 0;
#else
    constexpr size_t largest_kept = size_t{2} << 20;
#endif
    thread_local Workspace kept;
    Workspace temporary;
    Records out;
    const size_t likely = text.size() / 80;
    for (auto* column : {&out.images, &out.classes, &out.names}) column->reserve(likely);
    out.boxes.reserve(4 * likely);
    out.values.reserve(likely);
    out.flags.reserve(likely);
    const size_t alike = shape_key == "bbox" ? AlikeRecords(text, predictions).read(out) : 0, count = out.values.size();
    text.remove_prefix(alike);
    try {
        read_list(text.size() < largest_kept ? kept : temporary, text, predictions, shape_key, out);
        // The alike records end with a comma, which another has to follow.
        if (alike && out.values.size() == count) throw Problem{"syntax", ""};
        if (out.end >= 0) out.end += alike;
    } catch (const Problem& problem) {
        out.problem = problem.kind;
        out.field = problem.field;
    }
    return out;
}

}  // namespace hitmiss
