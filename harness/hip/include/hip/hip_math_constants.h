#pragma once

#define HIP_INF_F __builtin_inff()
#define HIP_NAN_F __builtin_bit_cast(float, 0x7fffffffu)
#define HIP_MIN_DENORM_F 0x1p-149f
#define HIP_MAX_NORMAL_F 0x1.fffffep127f
#define HIP_NEG_ZERO_F (-0.0f)
#define HIP_ZERO_F 0.0f
#define HIP_ONE_F 1.0f
#define HIP_PI_F 3.141592654f
#define HIP_LN2_F 0.693147181f
#define HIP_L2E_F 1.442695041f
#define HIP_INF __builtin_inf()
#define HIP_PI 3.141592653589793
