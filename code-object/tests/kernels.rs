//! Reads the code object that the compiler made for a stored recording.

#[test]
fn a_bundles_kernels_have_their_names_and_arguments() {
    let folder = "../cli/tests/released/recording.hrr/pid-5288/code_objects";
    let file = std::fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    let image = std::fs::read(file).unwrap();
    assert_eq!(code_object::image_length(|length| image.get(..length)), Some(image.len()));

    let objects = code_object::code_objects(&image);
    let kernels = code_object::kernels(objects[0]).unwrap();
    let scale = kernels.iter().find(|kernel| kernel.name == "_Z5scalePKiPiiiS1_").unwrap();
    let arguments = scale.arguments.iter().map(|own| (own.offset, own.size, own.is_pointer));
    let expected = [(0, 8, true), (8, 8, true), (16, 4, false), (20, 4, false), (24, 8, true)];
    assert_eq!(Vec::from_iter(arguments), expected);
    assert!(code_object::kernels(&objects[0][..200]).is_err());
}
