"""Skeletons after the common naming schemes, and hard poses to put them in."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from layfigure import Camera, Pose
from layfigure.solver import skeleton
from layfigure.solver.skeleton import INDEX

# Bones from the pelvis or chest outward. A name that ends in ~ lies in the chain, halfway to the next joint, and one
# that ends in ^ is a leaf at the same spot. {s} is the side.
SCHEMES = {
    "mixamo": dict(
        sides=("Left", "Right"),
        prefix="mixamorig:",
        spine="Hips Spine Spine1 Spine2",
        neck="Neck Head",
        arm="{s}Shoulder {s}Arm {s}ForeArm {s}Hand",
        leg="{s}UpLeg {s}Leg {s}Foot {s}ToeBase",
        ends=True,
    ),
    "unreal": dict(
        sides="lr",
        root="root",
        spine="pelvis spine_01 spine_02 spine_03 spine_04 spine_05",
        neck="neck_01 neck_02 head",
        arm="clavicle_{s} upperarm_{s} upperarm_twist_01_{s}^ lowerarm_{s} lowerarm_twist_01_{s}^ hand_{s}",
        leg="thigh_{s} thigh_twist_01_{s}^ calf_{s} calf_twist_01_{s}^ foot_{s} ball_{s}",
        handles=True,
    ),
    "vrm": dict(
        sides="LR",
        prefix="J_Bip_",
        root="Root",
        spine="C_Hips C_Spine C_Chest",
        neck="C_Neck C_Head",
        arm="{s}_Shoulder {s}_UpperArm {s}_LowerArm {s}_Hand",
        leg="{s}_UpperLeg {s}_LowerLeg {s}_Foot {s}_ToeBase",
        dangling=True,
    ),
    "daz": dict(
        sides="lr",
        spine="hip abdomenLower abdomenUpper chestLower chestUpper",
        hips="pelvis",
        neck="neckLower neckUpper head",
        arm="{s}Collar {s}ShldrBend {s}ShldrTwist~ {s}ForearmBend {s}ForearmTwist~ {s}Hand",
        leg="{s}ThighBend {s}ThighTwist~ {s}Shin {s}Foot {s}Toe",
    ),
    "creator": dict(
        sides="LR",
        prefix="CC_Base_",
        root="BoneRoot",
        spine="Hip Waist Spine01 Spine02",
        hips="Pelvis",
        neck="NeckTwist01 NeckTwist02 Head",
        arm="{s}_Clavicle {s}_Upperarm {s}_UpperarmTwist02^ {s}_Forearm {s}_ForearmTwist02^ {s}_Hand",
        leg="{s}_Thigh {s}_ThighTwist02^ {s}_Calf {s}_CalfTwist02^ {s}_Foot {s}_ToeBase",
    ),
    "biped": dict(
        sides="LR",
        prefix="Bip01_",
        spine="Pelvis Spine Spine1 Spine2 Spine3 Spine4 Spine5",
        neck="Neck Head",
        arm="{s}_Clavicle {s}_UpperArm {s}_Forearm {s}_Hand",
        leg="{s}_Thigh {s}_Calf {s}_Foot {s}_Toe0",
        ends=True,
        biped=True,
    ),
}


@dataclass
class SampleRig:
    """In the body frame, in metres. `joints` is the right answer: the bone at each joint."""

    names: list = field(default_factory=list)
    parents: list = field(default_factory=list)
    heads: list = field(default_factory=list)
    joints: dict = field(default_factory=dict)

    def add(self, name, parent, head):
        self.names.append(name)
        self.parents.append(int(parent))
        self.heads.append(np.array(head, float))
        return len(self.names) - 1

    def chain(self, names, parent, start, step):
        for count, name in enumerate(names):
            parent = self.add(name, parent, start + count * np.array(step))
        return parent


def sample_rig(scheme, arms_down=0.0, elbows=0.0, nameless=False):
    """Of other proportions than the solver's skeleton. The arms rest lowered and bent by so many degrees."""
    spec, rig = SCHEMES[scheme], SampleRig()
    root = rig.add(spec["root"], -1, (0, 0, 0)) if "root" in spec else -1
    spine, neck = spec["spine"].split(), spec["neck"].split()
    chest = rig.chain(spine, root, (0, 1.0, 0), (0, 0.34 / (len(spine) - 1), -0.004))
    pelvis = rig.joints["pelvis"] = root + 1
    head = rig.chain(neck, chest, (0, 1.5, -0.025), (0, 0.1 / (len(neck) - 1), 0.01))
    rig.joints |= {"chest": chest, "neck": chest + 1, "head": head}
    hips = rig.add(spec["hips"], pelvis, (0, 0.99, 0)) if "hips" in spec else pelvis
    if spec.get("ends"):
        rig.add("HeadTop_End", head, (0, 1.79, 0))
    if spec.get("biped"):
        hips, chest = pelvis + 1, chest + 1
    for side, letter, sign in zip(skeleton.SIDES, spec["sides"], (1, -1), strict=True):
        flip = np.array([sign, 1, 1])
        upper, lower = (Rotation.from_euler("yz", (-bend, -arms_down), degrees=True) for bend in (0, elbows))
        shoulder = np.array([0.18, 1.44, -0.03])
        elbow = shoulder + upper.apply((0.3, 0, 0))
        wrist = elbow + lower.apply((0.27, 0, 0))
        arm = {"collar": (0.05, 1.44, -0.01), "shoulder": shoulder, "elbow": elbow, "wrist": wrist}
        leg = {
            "hip": (0.09, 0.94, 0),
            "knee": (0.1, 0.52, 0.01),
            "ankle": (0.11, 0.09, -0.02),
            "ball": (0.12, 0.02, 0.1),
        }
        for names, parent, points in ((spec["arm"], chest, arm), (spec["leg"], hips, leg)):
            ahead = [(f"{side}_{part}", flip * point) for part, point in points.items()]
            for name in names.format(s=letter).split():
                if name[-1] in "~^":
                    helper = rig.add(name[:-1], parent, (rig.heads[parent] + ahead[0][1]) / 2)
                    parent = helper if name[-1] == "~" else parent
                else:
                    joint, point = ahead.pop(0)
                    parent = rig.joints[joint] = rig.add(name, parent, point)
        if spec.get("ends"):
            rig.add(f"{letter}Toe_End", parent, flip * (0.125, 0.02, 0.18))
        for count, finger in enumerate(("Thumb", "Index", "Middle", "Ring", "Pinky")):
            knuckle = wrist + lower.apply((0.03 if count == 0 else 0.09, 0, 0.04 - 0.02 * count))
            names = [f"{letter}{finger}{number}" for number in "123"]
            rig.chain(names, rig.joints[f"{side}_wrist"], flip * knuckle, flip * lower.apply((0.03, 0, 0)))
        if spec.get("handles"):
            rig.add(f"ik_foot_{letter}", root, flip * leg["ankle"])
            rig.add(f"ik_hand_{letter}", root, flip * wrist)
        if spec.get("dangling"):
            rig.chain([f"{letter}_Hair{n}" for n in "12345"], head, flip * (0.12, 1.7, -0.05), flip * (0.04, -0.22, 0))
            rig.chain([f"{letter}_Skirt{n}" for n in "1234"], hips, flip * (0.14, 0.98, 0), flip * (0.04, -0.17, 0))
    rig.names = [f"Bone.{n:03}" if nameless else spec.get("prefix", "") + name for n, name in enumerate(rig.names)]
    return rig


def add_helpers(rig, scheme):
    """The further bones of the schemes' full skeletons: correctives, shared joints, toes, a face, breasts, cloth."""

    def hang(name, parent, *steps):
        for count, step in enumerate(steps):
            parent = rig.add(f"{name}{count}.{len(rig.names)}", parent, rig.heads[parent] + np.multiply(step, flip))
        return parent

    around = [(0, 0, 0.05), (0, 0, -0.05), (0.03, 0.04, 0), (-0.03, -0.04, 0)]
    for side, flip in zip(skeleton.SIDES, ((1, 1, 1), (-1, 1, 1)), strict=True):
        at = {joint.removeprefix(f"{side}_"): bone for joint, bone in rig.joints.items()}
        for joint, end in (("shoulder", "elbow"), ("elbow", "wrist"), ("hip", "knee"), ("knee", "ankle")):
            along = (rig.heads[at[end]] - rig.heads[at[joint]]) * flip
            if scheme == "unreal":
                corrective = hang(f"{joint}_correctiveRoot", at[joint], 0)
                for step in around:
                    hang(f"{joint}_out", corrective, step)
                hang(f"{joint}_twist_", at[joint], along * 2 / 3, 0, around[0])
            elif scheme == "creator":
                hang(f"{joint}Twist", at[joint], 0, along / 2)
                hang(f"{joint}ShareBone", at[joint], 0)
            elif scheme == "vrm":
                hang("J_Sec_Cloth", at[joint], around[0], along / 3, along / 3, along / 3)
        if scheme in ("daz", "creator"):
            hang("Metatarsals", at["ankle"], (0, -0.02, 0.02))
            for count in range(5):
                hang("SmallToe", at["ball"], (0.015 * count - 0.03, 0, 0.02), (0, 0, 0.02))
            face = hang("FacialBone", at["head"], (0, 0.005, 0))
            for count in range(8):
                hang("Brow", face, (0.01 * count, 0.05, 0.09))
            hang("Tongue", at["head"], (0, 0, 0.02), *[(0, 0, 0.015)] * 4)
        hang("Bust", at["chest"], (0.08, 0, 0.06), (0.01, 0, 0.06), (0, 0, 0.03))
        hang("Eye", at["head"], (0.03, 0.07, 0.08))


def _both(**left):
    return {f"left_{part}": turn for part, turn in left.items()} | {
        f"right_{part}": np.multiply(turn, (1, -1, -1)) for part, turn in left.items()
    }


# Local rotation vectors in degrees.
HARD_POSES = {
    "standing": _both(shoulder=(0, 0, -82)),
    "arms overhead": _both(collar=(0, 0, 20), shoulder=(-60, -50, 55), elbow=(0, -15, 0)),
    "hands behind head": _both(shoulder=(-95, -25, 20), elbow=(0, -130, 0), wrist=(-20, 0, 0)),
    "arms folded": _both(shoulder=(45, -45, -65), elbow=(0, -105, 0)),
    "deep squat": _both(hip=(-120, 15, 15), knee=(135, 0, 0), ankle=(-35, 0, 0), shoulder=(0, -85, 0))
    | {"pelvis": (20, 0, 0)},
    "high kick": _both(shoulder=(0, 10, -20), elbow=(0, -40, 0)) | {"left_hip": (-115, 0, 0), "chest": (-10, 0, 0)},
    "sprint": _both(elbow=(0, -95, 0))
    | {"left_shoulder": (40, 45, -70), "right_shoulder": (-40, 45, 70), "left_hip": (-85, 0, 0)}
    | {"left_knee": (100, 0, 0), "right_hip": (20, 0, 0), "right_knee": (35, 0, 0), "pelvis": (15, 0, 0)},
    "twist": _both(shoulder=(0, -20, -10), elbow=(0, -60, 0), hip=(0, 0, 15))
    | {name: (0, 22, -8) for name in ("lower_spine", "mid_spine", "chest", "neck", "head")},
    "touching toes": _both(hip=(-80, 0, 0), shoulder=(-60, -75, 20))
    | {"pelvis": (80, 0, 0), "lower_spine": (25, 0, 0), "mid_spine": (20, 0, 0), "chest": (10, 0, 0)},
    "cross-legged": _both(hip=(-65, 75, 5), knee=(135, 0, 0), shoulder=(-10, -25, -60), elbow=(0, -40, 0))
    | _both(wrist=(-80, 0, 0)),
    "lying": _both(shoulder=(0, 0, -50)) | {"pelvis": (-90, 0, 0), "left_hip": (-55, 0, 0), "left_knee": (110, 0, 0)},
    "handstand": _both(collar=(0, 0, 20), shoulder=(0, 0, 65), wrist=(0, 0, 70), hip=(0, 0, 35))
    | {"pelvis": (170, 0, 0), "neck": (-30, 0, 0)},
}


def sample_pose(name, offsets=skeleton.OFFSETS, view=(170, 25, 4)):
    """As the solver would return it, seen by a camera that is turned by the Euler angles `view`."""
    local = np.tile(np.eye(3), (22, 1, 1))
    for joint, vector in HARD_POSES[name].items():
        local[INDEX[joint]] = Rotation.from_rotvec(vector, degrees=True).as_matrix()
    to_camera = Rotation.from_euler("XYZ", view, degrees=True).as_matrix()
    local[0] = to_camera @ local[0]
    orientations, points = skeleton.forward_kinematics(
        local, np.vstack([offsets, skeleton.POINT_OFFSETS[len(offsets) :]])
    )
    return Pose(points + np.array([0.1, 0, 4]), orientations, to_camera[:, 1], Camera.centred(600, 800, 1100))


def clicks_of(pose):
    return {name: pose.camera.project(pose.joints[name]).tolist() for name in skeleton.LIMB_JOINTS}


def limb_errors(joints, wanted):
    """Degrees between the eight limb bones of two (22, 3) skeletons."""
    limbs = np.array(skeleton.LIMBS)
    first, second = (np.diff(points[limbs], axis=1).reshape(8, 3) for points in (joints, wanted))
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(first, second), axis=1), np.sum(first * second, axis=1)))


def add_armature(bpy, rig, scale=1.0, upright=True):
    """Bones point and roll at random, as glTF's may. Unless `upright`, y is up in the object, as from FBX."""
    to_blender = np.eye(3) if not upright else np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    armature = bpy.data.objects.new("Hero", bpy.data.armatures.new("Hero"))
    bpy.context.scene.collection.objects.link(armature)
    armature.scale, armature.rotation_euler.x = (scale,) * 3, 0 if upright else np.pi / 2
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    random = np.random.default_rng(0)
    for name, parent, head in zip(rig.names, rig.parents, rig.heads, strict=True):
        bone = armature.data.edit_bones.new(name)
        bone.head = to_blender @ head / scale
        bone.tail = np.array(bone.head) + random.normal(size=3) * 0.05 / scale
        bone.roll = random.uniform(-3, 3)
        bone.parent = armature.data.edit_bones[rig.names[parent]] if parent >= 0 else None
    bpy.ops.object.mode_set(mode="OBJECT")
    return armature


def add_rigify(bpy, metarig="basic_human", moved=()):
    """`moved` gives bones of the metarig whose tails an artist has dragged, and by how much."""
    bpy.ops.preferences.addon_enable(module="rigify")
    getattr(bpy.ops.object, f"armature_{metarig}_metarig_add")()
    bpy.ops.object.mode_set(mode="EDIT")
    for name, shift in dict(moved).items():
        bone = bpy.context.object.data.edit_bones[name]
        bone.tail = np.add(bone.tail, shift)
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.pose.rigify_generate()
    return bpy.context.object


def add_rigify_figure(bpy, figure, skin):
    """A Rigify rig fitted to Layfigure's figure, whose skin it takes over by automatic weights."""
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_basic_human_metarig_add()
    metarig, at = bpy.context.object, {bone.name: bone.head_local.copy() for bone in figure.data.bones}
    tips = {bone.name: bone.tail_local.copy() for bone in figure.data.bones}
    spine = [at[name] for name in ("pelvis", "lower_spine", "mid_spine", "chest", "neck")]
    spine += [(at["neck"] + at["head"]) / 2, at["head"], tips["head"]]
    ends = {f"spine.{n:03}".removesuffix(".000"): spine[n : n + 2] for n in range(7)}
    chains = {
        "shoulder upper_arm forearm hand": "collar shoulder elbow wrist",
        "thigh shin foot toe": "hip knee ankle ball",
    }
    for side, letter in zip(skeleton.SIDES, "LR", strict=True):
        for names, parts in chains.items():
            joints = [f"{side}_{part}" for part in parts.split()]
            points = [*map(at.get, joints), tips[joints[-1]]]
            ends |= {f"{name}.{letter}": points[n : n + 2] for n, name in enumerate(names.split())}
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in list(metarig.data.edit_bones):
        if bone.name in ends:
            bone.head, bone.tail = ends[bone.name]
        elif not bone.name.startswith("heel"):
            metarig.data.edit_bones.remove(bone)
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.pose.rigify_generate()
    rig = bpy.context.object
    skin.modifiers.clear()
    skin.vertex_groups.clear()
    skin.select_set(True)
    bpy.ops.object.parent_set(type="ARMATURE_AUTO")
    return rig
