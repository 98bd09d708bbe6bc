// Numbers from text. Short decimals such as 123.45, which are most of a file, take no branch for each digit.
//
// simdjson's loop over digits mispredicts wherever their number changes, which costs a fifth of the parsing.
#pragma once

#include <simdjson.h>

#include <cstring>

#include "span.hpp"

namespace hitmiss {

// A number may be this long, and so many bytes after its start must be readable.
constexpr size_t longest_number = 40, number_room = longest_number + 8;

inline bool is_digit(char letter) { return static_cast<unsigned>(letter - '0') < 10; }

inline bool is_in_number(char letter) {
    return is_digit(letter) || letter == '.' || letter == '-' || letter == '+' || (letter | 32) == 'e';
}

// Each of these returns where the number ends, or null if there is none of its kind.

// Up to eight letters that are digits with one point among them, as JSON allows. Nine bytes must be readable.
// One division of two exact numbers rounds as a full parser does.
inline const char* read_short_decimal([[maybe_unused]] const char* text, [[maybe_unused]] double& number) {
#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    constexpr uint64_t each_byte = 0x0101010101010101;
    uint64_t values;
    std::memcpy(&values, text, sizeof values);
    values ^= '0' * each_byte;
    const uint64_t others = ((values + 0x76 * each_byte) | values) & 0x80 * each_byte, later = others & (others - 1);
    if (others == 0) return nullptr;
    const size_t point = __builtin_ctzll(others) / 8, end = later ? __builtin_ctzll(later) / 8 : 8;
    if (text[point] != '.' || point == 0 || end == point + 1 || is_digit(text[end]) || (text[end] | 32) == 'e')
        return nullptr;
    if (point - 1 > size_t(text[0] - '0') * 8) return nullptr;  // a leading zero
    // The digits before the point move into its place, and then the last digit into the highest byte.
    const uint64_t through_point = others ^ (others - 1);
    uint64_t digits = (values ^ ((values ^ values << 8) & through_point)) << (64 - 8 * end);
    // Neighbours join into pairs, fours and one number.
    digits = (digits * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;
    digits = (digits * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
    digits = digits * (1 + (uint64_t{10000} << 32)) >> 32;
    static constexpr double scales[] = {0, 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};
    number = static_cast<double>(static_cast<int64_t>(digits)) / scales[end - point];
    return text + end;
#else
    return nullptr;
#endif
}

// Up to 18 digits.
inline const char* read_digits(const char* text, int64_t& number) {
    uint64_t value = 0;
    size_t length = 0;
    for (; length <= 18 && is_digit(text[length]); ++length) value = 10 * value + (text[length] - '0');
    number = static_cast<int64_t>(value);
    return length == 0 || length > 18 || (length > 1 && text[0] == '0') ? nullptr : text + length;
}

HITMISS_RARE inline const char* read_long_number(const char* text, double& number) {
    size_t length = 0;
    while (length < longest_number && is_in_number(text[length])) ++length;
    if (length == 0 || length == longest_number) return nullptr;
    // simdjson wants one of JSON's own signs after the number.
    uint8_t copy[number_room];
    std::memcpy(copy, text, number_room);
    copy[length] = ' ';
    const bool failed = simdjson::builtin::numberparsing::parse_double(copy).get(number);
    return failed ? nullptr : text + length;
}

// Any finite number as JSON spells it.
inline const char* read_json_number(const char* text, double& number) {
    const char* end = read_short_decimal(text, number);
    return end ? end : read_long_number(text, number);
}

}  // namespace hitmiss
