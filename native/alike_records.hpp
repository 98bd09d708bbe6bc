// COCO records that are all spelt like the first, as a program writes them.
//
// Between their numbers stands the same text each time, which only has to be compared. That is three times as fast as
// parsing it. The first record that differs ends the shortcut, and the full parser goes on from there.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "coco_records.hpp"
#include "decimals.hpp"

namespace hitmiss {

class AlikeRecords {
   public:
    // Learns from the first record, if that holds only the usual numbers, and a comma follows it.
    AlikeRecords(std::string_view text, bool predictions) : text_(text) {
        rest_ = text.substr(0, longest_record);
        unsigned seen = 0;
        if (text.size() < room || !take('{')) return;
        do {
            const int slot = take_key(predictions);
            if (slot < 0 || seen >> slot & 1 || !take(':') || !take_value(slot)) return;
            seen |= 1u << slot;
        } while (take(','));
        const unsigned needed = 1u << image | 1u << label | 1u << box | unsigned{predictions} << value;
        if (!take('}') || !take(',') || (seen & needed) != needed) return;
        add_step(none);
        is_learnt_ = true;
    }

    // Returns how many letters were read.
    size_t read(Records& out) const {
        const char* at = text_.data();
        if (!is_learnt_) return 0;
        std::array<int64_t, box> whole{no_id, no_id, no_id, 0};
        std::array<double, none> numbers;
        numbers[value] = std::numeric_limits<double>::quiet_NaN();
        for (const char* last = at + text_.size() - room; at <= last;) {
            const char* next = at;
            for (const Step& step : steps_) {
                if (!step.is_at(next)) return at - text_.data();
                next += step.length;
                if (step.slot < box) next = read_digits(next, whole[step.slot]);
                else if (step.slot < none) next = read_json_number(next, numbers[step.slot]);
                if (!next) return at - text_.data();
            }
            out.images.push_back(whole[image]);
            out.classes.push_back(whole[label]);
            out.names.push_back(whole[name]);
            out.flags.push_back(whole[is_crowd] ? crowd : 0);
            for (int side = 0; side < 4; ++side) out.boxes.push_back(numbers[box + side]);
            out.values.push_back(numbers[value]);
            at = next;
        }
        return at - text_.data();
    }

   private:
    // Where a number goes. Those before `box` are whole.
    enum Slot : int { image, label, name, is_crowd, box, value = box + 4, none };
    // A record is read only where so many letters are left that it cannot run past the end.
    static constexpr size_t longest_record = 512, room = longest_record + (none + 1) * number_room;

    // Some text, and the number after it.
    struct Step {
        std::array<uint64_t, longest_record / 8> words;
        uint64_t last_mask;
        size_t length;
        int slot;

        bool is_at(const char* text) const {
            const uint64_t* expected = words.data();
            uint64_t word;
            for (size_t left = length;; left -= 8, text += 8, ++expected) {
                std::memcpy(&word, text, sizeof word);
                if (left <= 8) return (word & last_mask) == *expected;
                if (word != *expected) return false;
            }
        }
    };

    void skip_spaces() { rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n"))); }

    bool take(std::string_view word) {
        skip_spaces();
        const bool is_next = rest_.substr(0, word.size()) == word;
        if (is_next) rest_.remove_prefix(word.size());
        return is_next;
    }
    bool take(char sign) { return take({&sign, 1}); }

    int take_key(bool predictions) {
        if (take("\"image_id\"")) return image;
        if (take("\"category_id\"")) return label;
        if (take("\"bbox\"")) return box;
        if (take(predictions ? "\"score\"" : "\"area\"")) return value;
        if (predictions) return -1;
        return take("\"id\"") ? name : take("\"iscrowd\"") ? is_crowd : -1;
    }

    bool take_value(int slot) {
        if (slot != box) return take_number(slot);
        for (int side = 0; side < 4; ++side)
            if (!take(side ? ',' : '[') || !take_number(box + side)) return false;
        return take(']');
    }

    bool take_number(int slot) {
        skip_spaces();
        add_step(slot);
        while (!rest_.empty() && is_in_number(rest_[0])) rest_.remove_prefix(1);
        learnt_ = rest_.data() - text_.data();
        return !rest_.empty();
    }

    // With the text since the last number.
    void add_step(int slot) {
        Step& step = steps_.emplace_back(Step{{}, 0, rest_.data() - text_.data() - learnt_, slot});
        std::memcpy(step.words.data(), text_.data() + learnt_, step.length);
        std::memset(&step.last_mask, 0xFF, (step.length - 1) % 8 + 1);
    }

    const std::string_view text_;
    std::string_view rest_;  // of the first record
    size_t learnt_ = 0;
    std::vector<Step> steps_;
    bool is_learnt_ = false;
};

}  // namespace hitmiss
