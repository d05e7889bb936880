"""glTF and GLB files, as exporters write them and broken."""

import base64
import json
import math
import struct
import unittest

from pictures import RenderTest, encode_png
from test_obj import TILES

BYTE, SIGNED_SHORT, SHORT, FLOAT = 5121, 5122, 5123, 5126
STRIP, FAN = 5, 6
QUARTER_TURN = [0, 0, math.sqrt(0.5), math.sqrt(0.5)]


class Model:
    """A textured unit square, for a test to change."""

    def __init__(self, offset=0.0):
        self.data = b""
        self.root = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": []}
        corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
        self.attributes = {
            "POSITION": self.accessor("VEC3", FLOAT, [(x + offset, y, 0) for x, y in corners]),
            "TEXCOORD_0": self.accessor("VEC2", FLOAT, [(x, 1 - y) for x, y in corners]),
        }
        self.primitive = {"attributes": self.attributes, "indices": self.indices(0, 1, 2, 0, 2, 3), "material": 0}
        self.material = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicFactor": 0}}
        self.root |= {
            "scenes": [{"nodes": [0]}],
            "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [self.primitive]}],
            "materials": [self.material],
            "textures": [{"source": 0}],
            "images": [{"bufferView": self.view(TILES), "mimeType": "image/png"}],
        }

    def view(self, data):
        self.root["bufferViews"].append({"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data)})
        self.data += data + bytes(-len(data) % 4)
        return len(self.root["bufferViews"]) - 1

    def accessor(self, kind, component, items, **more):
        letter = {BYTE: "B", SIGNED_SHORT: "h", SHORT: "H", FLOAT: "f"}[component]
        view = self.view(b"".join(struct.pack(f"<{len(item)}{letter}", *item) for item in items))
        self.root["accessors"].append(
            {"bufferView": view, "type": kind, "componentType": component, "count": len(items)} | more
        )
        return len(self.root["accessors"]) - 1

    def indices(self, *numbers):
        return self.accessor("SCALAR", SHORT, [(number,) for number in numbers])

    def gltf(self, uri=None):
        uri = uri or "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        return json.dumps(self.root | {"buffers": [{"byteLength": len(self.data), "uri": uri}]}, indent=1)

    def glb(self, misaligned=0):
        text = json.dumps(self.root | {"buffers": [{"byteLength": len(self.data)}]}).encode()
        text += b" " * (-len(text) % 4 + misaligned)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(self.data), b"BIN")
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks) + len(self.data)) + chunks + self.data


class Gltf(RenderTest):
    def shows(self, model, expected, **options):
        self.assertEqual(self.sketch(self.write("a.glb", model.glb()), **options), expected)

    def test_containers(self):
        model = Model()
        self.write("in/my data.bin", model.data)
        self.write("in/maps/my tiles.png", TILES)
        files = {"A.GLB": model.glb(), "unpadded.glb": model.glb(2), "bom.gltf": "\ufeff" + model.gltf()}
        model.root["images"] = [{"uri": "data:image/png;base64," + base64.b64encode(TILES).decode()}]
        files["embedded.gltf"] = model.gltf().replace("\n", "\r\n")
        model.root["images"] = [{"uri": "maps/my%20tiles.png"}]
        files["in/apart.gltf"] = model.gltf("my%20data.bin")
        for name, contents in files.items():
            with self.subTest(name):
                self.assertEqual(self.sketch(self.write(name, contents)), "RG/BY")

    def test_strips_and_fans(self):
        model = Model()
        model.primitive |= {"mode": STRIP, "indices": model.indices(0, 1, 3, 2)}
        self.assertEqual(self.sketch(self.write("a.glb", model.glb()), "--cull", "back"), "RG/BY")
        model.primitive["mode"] = FAN
        del model.primitive["indices"]
        self.shows(model, "RG/BY")

    def test_nodes(self):
        model = Model()
        model.root["nodes"] = [{"children": [1], "rotation": QUARTER_TURN}, {"mesh": 0, "scale": [-1, 1, 1]}]
        self.assertEqual(self.sketch(self.write("a.glb", model.glb()), "--cull", "back"), "RB/GY")
        shifted = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1, 1, 0, 1]
        model.root["nodes"] = [{"mesh": 0}, {"mesh": 0, "matrix": shifted}]
        del model.root["scenes"]
        self.shows(model, "..RG/..BY/RG../BY..", cells=4)

    def test_far_off_and_tiny(self):
        model = Model(offset=4e6)
        self.shows(model, "RG/BY")
        model.root["nodes"] = [{"children": [1], "translation": [3e7, 0, 0]}, {"mesh": 0, "scale": [1e-5] * 3}]
        self.shows(model, "RG/BY")

    def test_a_skin_takes_the_pose_of_its_joints(self):
        model = Model()
        model.attributes["JOINTS_0"] = model.accessor("VEC4", BYTE, [(1, 0, 0, 0)] * 4)
        model.attributes["WEIGHTS_0"] = model.accessor("VEC4", FLOAT, [(1, 0, 0, 0)] * 4)
        identity = [float(i % 5 == 0) for i in range(16)]
        model.root["skins"] = [{"joints": [1, 2], "inverseBindMatrices": model.accessor("MAT4", FLOAT, [identity] * 2)}]
        model.root["nodes"] = [
            {"mesh": 0, "skin": 0, "children": [1, 2]},
            {"name": "joint"},
            {"name": "joint", "rotation": QUARTER_TURN},
        ]
        self.shows(model, "GY/RB")

    def test_vertex_colours_with_no_material(self):
        model = Model()
        model.attributes["COLOR_0"] = model.accessor("VEC4", BYTE, [(255, 0, 255, 255)] * 4, normalized=True)
        del model.primitive["material"], model.root["materials"]
        self.shows(model, "MM/MM")

    def test_texture_transform_and_second_coordinates(self):
        model = Model()
        texture = model.material["pbrMetallicRoughness"]["baseColorTexture"]
        texture["extensions"] = {"KHR_texture_transform": {"offset": [0, 1], "rotation": math.pi / 2}}
        model.root["extensionsUsed"] = ["KHR_texture_transform"]
        self.shows(model, "BR/YG")
        model.attributes["TEXCOORD_1"] = model.accessor("VEC2", FLOAT, [(0.75, 0.25)] * 4)
        texture["texCoord"] = 1
        del texture["extensions"]
        self.shows(model, "GG/GG")

    def test_alpha_modes(self):
        model = Model()
        texels = [[(255, 0, 0, 100)] * 4 + [(0, 255, 0, 200)] * 4]
        model.root["images"][0]["bufferView"] = model.view(encode_png(texels))
        for mode, alphas in [("OPAQUE", [255, 255]), ("MASK", [0, 255]), ("BLEND", [100, 200])]:
            model.material["alphaMode"] = mode
            row = self.render(self.write("a.glb", model.glb()), "--size", "9x9", "--view", "0,0")[4]
            self.assertEqual([row[2][3], row[6][3]], alphas)

    def test_a_normal_map_tilts_towards_the_top_left_light(self):
        model = Model()
        tilts = [(40, 128, 220), (216, 128, 220), (128, 216, 220), (128, 40, 220)]  # left, right, up, down
        model.root["images"][0]["bufferView"] = model.view(encode_png([[(*t, 255) for t in tilts for _ in range(4)]]))
        model.material.update(normalTexture={"index": 0}, pbrMetallicRoughness={"metallicFactor": 0})
        row = self.render(self.write("a.glb", model.glb()), "--size", "40x40", "--view", "0,0")[20]
        left, right, up, down = (row[x][0] for x in (6, 15, 24, 33))
        self.assertGreater(min(left - right, up - down), 30)

    def test_what_is_left_out_is_named(self):
        model = Model()
        model.root["images"] = [{"uri": "gone.png"}]
        self.shows(model, "WW/WW", says="the texture gone.png")
        self.refuses("a.glb", "gone.png", "--strict")

    def test_quantised_attributes(self):
        model = Model()
        model.attributes["POSITION"] = model.accessor(
            "VEC3", SIGNED_SHORT, [(-300, -300, 0, 7), (300, -300, 0, 7), (300, 300, 0, 7), (-300, 300, 0, 7)]
        )
        model.root["bufferViews"][-1]["byteStride"] = 8
        uvs = [(0, 255), (255, 255), (255, 0), (0, 0)]
        model.attributes["TEXCOORD_0"] = model.accessor("VEC2", BYTE, uvs, normalized=True)
        model.root["extensionsRequired"] = ["KHR_mesh_quantization"]
        self.write("data.bin", model.data)
        for name, contents in [("a.glb", model.glb()), ("a.gltf", model.gltf()), ("b.gltf", model.gltf("data.bin"))]:
            self.assertEqual(self.sketch(self.write(name, contents)), "RG/BY")
        model.root["accessors"][-1]["count"] = 6
        self.refuses(self.write("a.glb", model.glb()), "out of range")

    def test_instances(self):
        model = Model()
        attributes = {
            "TRANSLATION": model.accessor("VEC3", FLOAT, [(0, 0, 0), (2, 1, 0)]),
            "ROTATION": model.accessor("VEC4", FLOAT, [(0, 0, 0, 1), QUARTER_TURN]),
        }
        model.root["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
        self.shows(model, "..GY/..RB/RG../BY..", cells=4)

    def test_morph_targets_have_their_stored_weights(self):
        model = Model()
        mirror = [(2, 0, 0), (-2, 0, 0), (-2, 0, 0), (2, 0, 0)]
        model.primitive["targets"] = [{"POSITION": model.accessor("VEC3", FLOAT, mirror)}]
        self.shows(model, "RG/BY")
        model.root["meshes"][0]["weights"] = [0.5]
        self.shows(model, "GR/YB")

    def test_broken_files(self):
        def changed(**parts):
            model = Model()
            model.root |= parts
            return model.glb()

        beyond, long = Model(), Model()
        beyond.primitive["indices"] = beyond.indices(0, 1, 2, 0, 2, 4)
        long.root["accessors"][0]["count"] = 10**9
        for name, contents, words in [
            ("a.glb", Model().glb()[:-9], "a.glb is cut short"),
            ("a.glb", b"glTF", "a.glb is cut short"),
            ("a.glb", TILES, "not a GLB file"),
            ("a.gltf", Model().gltf()[:300], "the JSON is broken"),
            ("a.gltf", "[" * 10**6, "the JSON is broken"),
            ("a.gltf", Model().gltf("gone.bin"), "cannot find gone.bin"),
            ("a.glb", changed(asset={"version": "1.0"}), "not glTF 2"),
            ("a.glb", changed(extensionsRequired=["EXT_meshopt_compression"]), "EXT_meshopt_compression"),
            ("a.glb", changed(nodes=[{"mesh": 0, "children": [0]}]), "recursive"),
            ("a.glb", changed(nodes=[{"mesh": 7}]), "meshes"),
            ("a.glb", changed(nodes=[{}]), "no faces"),
            ("a.glb", changed(nodes=[{"children": [i + 1]} for i in range(10**5)] + [{}]), "a.glb is broken"),
            ("a.glb", beyond.glb(), "a vertex that does not exist"),
            ("a.glb", long.glb(), "out of range"),
        ]:
            with self.subTest(words):
                self.refuses(self.write(name, contents), words)


if __name__ == "__main__":
    unittest.main()
