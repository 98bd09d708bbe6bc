// Short decimals such as 123.45, which are most of a COCO file, without a branch for each digit.
//
// simdjson's loop over digits mispredicts wherever their number changes, which costs a fifth of the parsing.
#pragma once

#include <cstring>

#include "span.hpp"

namespace hitmiss {

// Reads `length` letters that are digits with one point among them, as JSON allows; false for anything else.
// Eight bytes must be readable. One division of two exact numbers rounds as a full parser does.
inline bool read_short_decimal([[maybe_unused]] const char* text, [[maybe_unused]] size_t length,
                               [[maybe_unused]] double& number) {
#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    if (length < 3 || length > 8) return false;
    constexpr uint64_t each_byte = 0x0101010101010101;
    uint64_t letters;
    std::memcpy(&letters, text, sizeof letters);
    // Digits become their values, with the last in the highest byte and zeros before the first.
    const size_t first = 8 - length;
    const uint64_t values = (letters ^ '0' * each_byte) << 8 * first;
    const uint64_t others = ((values + 0x76 * each_byte) | values) & 0x80 * each_byte;
    if (others == 0) return false;
    const size_t point = __builtin_ctzll(others) / 8;
    const bool leading_zero = (text[0] == '0') & (point > first + 1);
    if ((others & (others - 1)) | (text[point - first] != '.') | (point == first) | (point == 7) | leading_zero)
        return false;
    const uint64_t before_point = (uint64_t{1} << 8 * point) - 1;
    uint64_t digits = (values & before_point) << 8 | (values & ~before_point << 8);
    // Neighbours join into pairs, fours and one number.
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
    digits = (digits * 10000 + (digits >> 32)) & 0xFFFFFFFF;
    static constexpr double scales[] = {1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1};
    number = static_cast<double>(static_cast<int64_t>(digits)) / scales[point];
    return true;
#else
    return false;
#endif
}

}  // namespace hitmiss
