#include "diagnose/stored.hpp"

namespace mxv::diagnose {

reference::Quantized StoredMatrix::plain() const {
  return {reference::from_layout(*data_layout, data, data_extent()),
          reference::from_layout(*scale_layout, scale, scale_extent()), format};
}

StoredMatrix store(reference::QuantizedView plain, const reference::Layout& data_layout,
                   const reference::Layout& scale_layout, std::uint8_t pad_byte) {
  const auto data = reference::to_layout(data_layout, plain.data);
  const auto scale = reference::to_layout(scale_layout, plain.scale, pad_byte);
  return {plain.rows(),
          plain.k(),
          {data.flat().begin(), data.flat().end()},
          {scale.flat().begin(), scale.flat().end()},
          &data_layout,
          &scale_layout,
          plain.format};
}

}  // namespace mxv::diagnose
