// Textures and surfaces, declared so that they are refused by name.
#pragma once

using cudaTextureObject_t = unsigned long long;
using cudaSurfaceObject_t = unsigned long long;
using CUtexObject = unsigned long long;
using CUsurfObject = unsigned long long;
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };
enum { cudaTextureType1D = 1, cudaTextureType2D, cudaTextureType3D };

template <class T, int dimensions = 1, cudaTextureReadMode mode = cudaReadModeElementType>
struct __attribute__((device_builtin_texture_type)) texture {
  int normalized, filterMode, addressMode[3];
};
template <class T, int dimensions = 1>
struct __attribute__((device_builtin_surface_type)) surface {};

#define SAFETILE_FETCH(name)                                                  \
  template <class T, class... Rest>                                           \
  T name(cudaTextureObject_t, Rest...);                                       \
  template <class T, class... Rest>                                           \
  void name(T*, Rest...);                                                     \
  template <class T, int dimensions, cudaTextureReadMode mode, class... Rest> \
  T name(texture<T, dimensions, mode>, Rest...);
#define SAFETILE_TEXTURE(shape)     \
  SAFETILE_FETCH(tex##shape)        \
  SAFETILE_FETCH(tex##shape##Lod)   \
  SAFETILE_FETCH(tex##shape##Grad)  \
  SAFETILE_FETCH(surf##shape##read) \
  template <class T, class... Rest> \
  void surf##shape##write(T, Rest...);

SAFETILE_FETCH(tex1Dfetch)
SAFETILE_FETCH(tex2Dgather)
SAFETILE_TEXTURE(1D)
SAFETILE_TEXTURE(2D)
SAFETILE_TEXTURE(3D)
SAFETILE_TEXTURE(1DLayered)
SAFETILE_TEXTURE(2DLayered)
SAFETILE_TEXTURE(Cubemap)
SAFETILE_TEXTURE(CubemapLayered)
