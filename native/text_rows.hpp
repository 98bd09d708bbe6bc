// Lines of one word and then numbers, with spaces or tabs between, as in YOLO's and the VOC devkit's files.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "decimals.hpp"

namespace hitmiss {

struct TextRows {
    std::vector<int32_t> files, lines, heads, counts;  // of each row
    std::vector<double> numbers;
    std::vector<std::string> words;  // that `heads` are places in
    bool is_tidy = true;             // or else the reading has stopped
};

class TextRowReader {
   public:
    TextRows rows;

    void read(std::string_view text, int32_t file) {
        buffer_.assign(text).append(number_room, '\n');
        const char *at = buffer_.data(), *const end = at + text.size();
        for (int32_t line = 1; rows.is_tidy && at < end; ++line, ++at) {
            if (*(at = after_spaces(at)) == '\n') continue;
            const char* const start = at;
            while (!is_gap(*at)) ++at;
            rows.heads.push_back(place_of({start, static_cast<size_t>(at - start)}));
            const size_t before = rows.numbers.size();
            while (*(at = after_spaces(at)) != '\n') {
                double number;
                at = read_json_number(at, number);
                if (!(rows.is_tidy = at && is_gap(*at))) return;
                rows.numbers.push_back(number);
            }
            rows.files.push_back(file);
            rows.lines.push_back(line);
            rows.counts.push_back(static_cast<int32_t>(rows.numbers.size() - before));
        }
    }

   private:
    static bool is_space(char letter) { return letter == ' ' || letter == '\t'; }
    static bool is_gap(char letter) { return is_space(letter) || letter == '\n'; }
    static const char* after_spaces(const char* at) {
        while (is_space(*at)) ++at;
        return at;
    }

    int32_t place_of(std::string_view word) {
        if (!rows.heads.empty() && rows.words[rows.heads.back()] == word) return rows.heads.back();
        const auto [entry, added] = places_.try_emplace(std::string(word), static_cast<int32_t>(rows.words.size()));
        if (added) rows.words.emplace_back(word);
        return entry->second;
    }

    std::string buffer_;
    std::unordered_map<std::string, int32_t> places_;
};

}  // namespace hitmiss
