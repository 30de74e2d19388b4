# Writes the source file that safetile_embed describes.
set(entries "")
foreach(file IN LISTS files)
  file(READ ${folder}/${file} text)
  string(APPEND entries "    {\"${file}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${output} "#include \"translate/parse/parse.hpp\"\n\nnamespace safetile::detail::port {\n\n"
                     "std::vector<Overlay> ${name}() {\n  return {\n${entries}  };\n}\n\n}\n")
