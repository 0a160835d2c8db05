# Writes the file INPUT as the definition of kCommentedDescriptors in OUTPUT.
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE ${OUTPUT} "#include \"proto/commented_descriptors.h\"
static const unsigned char kBytes[] = {${bytes}};
const std::span<const unsigned char> gibbs::api::kCommentedDescriptors = kBytes;
")
