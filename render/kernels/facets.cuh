/* Gathers each triangle's corners, from which the host builds the hierarchy that rays search. */
#pragma once

KERNEL gather_facets(Mesh mesh, Facet *facets) {
    unsigned number = thread_number();
    if (number >= mesh.count) return;
    Triangle triangle = mesh.triangles[number];
    const Vertex *v = mesh.vertices;
    facets[number] = {v[triangle.a].position, v[triangle.b].position, v[triangle.c].position, number};
}
